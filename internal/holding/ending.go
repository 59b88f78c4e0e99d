package holding

import (
	"slices"
	"sync"

	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/system/memory"
)

// stillFalling is the loss of memory, after TERM, that brings KILL at once.
const stillFalling = 16 << 20

// cover returns the parts of a sample that go if the hold is named.
func (g *guard) cover(s sample, use int64) (parts []part) {
	endable := make([]int64, len(s.parts))
	for i, p := range s.parts {
		if p.kind != programPart {
			endable[i] = g.meter.Endable(p.tree)
		}
	}
	for _, i := range plan.Cover(endable, use) {
		parts = append(parts, s.parts[i])
	}
	return parts
}

// end ends the trees of some parts, and waits until they are gone. A part that has
// finished by itself meanwhile is left as it is.
func (g *guard) end(parts []part, verdict *OutOfMemoryError) {
	urgent := func(grown int64) bool {
		now := memory.Now()
		machineFalls := verdict.shortage == plan.MachineShort && now.Available+now.FreeSwap < verdict.memory.Left()-stillFalling
		return grown > stillFalling || machineFalls
	}
	w := &g.hold.work
	w.mu.Lock()
	defer w.mu.Unlock()
	parts = slices.DeleteFunc(parts, func(p part) bool { return !w.mayEnd(p) })
	ended := make([]bool, len(parts))
	var endings sync.WaitGroup
	for i, p := range parts {
		if p.kind == commandPart {
			p.command.beingEnded.Store(true)
		}
		endings.Add(1)
		go func() {
			defer endings.Done()
			ended[i] = p.tree.End(urgent)
		}()
	}
	endings.Wait()

	tell := sync.OnceFunc(func() { g.hold.run.Say(verdict.Error()) })
	for i, p := range parts {
		if !ended[i] {
			continue
		}
		g.hold.setVerdict(verdict)
		if p.kind == commandPart {
			p.command.verdict = verdict
		} else {
			tell() // no error of ours carries it
		}
	}
}
