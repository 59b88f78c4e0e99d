package holding

import (
	"slices"
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/lock/share"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/system/memory"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// Each guarded run measures, asks plan.Evict who must go, and ends its own commands if
// that is itself. No run ever ends another's. A wrong kill costs more trust than a
// missed one, so it ends only what it has measured, on a figure that it has confirmed.

const (
	// fastestGrowth, in bytes a second, is what the pace of the samples allows for.
	fastestGrowth = 2 << 30
	// urgentPausePerWork keeps sampling near the limit under a twentieth of a core.
	urgentPausePerWork = 400 * time.Microsecond
	shortestGuardPause = 5 * time.Millisecond
	// helplessPause is for a shortage that lasts, since this hold is not the one to go.
	helplessPause = 200 * time.Millisecond
	// longestGuardPause keeps a guarded member from being taken for a stopped one.
	longestGuardPause = time.Second
	// confirmationPatience is how long the other members get to check their own figures.
	confirmationPatience = 250 * time.Millisecond
	// stillFalling is the loss of memory, after TERM, that brings KILL at once.
	stillFalling = 16 << 20
)

// A guard keeps one hold from running the machine out of memory. It shares the
// monitor's meter and note, and like them is for that one timer.
type guard struct {
	hold  *Hold
	meter *proctree.Meter
	total int64 // the machine's memory

	shortSince    time.Time // zero while memory is not short
	criticalSince time.Time // zero while the pressure is not critical
}

func newGuard(h *Hold, meter *proctree.Meter) *guard {
	return &guard{hold: h, meter: meter, total: memory.Total()}
}

// review publishes the activity of a sample, and ends the parts that must go, if any.
// It returns the longest that the next sample can wait.
func (g *guard) review(s sample, own record.Activity) time.Duration {
	members := g.members(s)
	own = g.withUse(own, s, s.Bytes)
	seen := g.assess(s, own, members)
	named := seen.namesSelf()
	switch {
	case named:
		own = g.withUse(own, s, g.meter.Confirm())
	case seen.room() < s.Unseen: // so that no estimate spares this hold, or condemns another
		own = g.withUse(own, s, g.meter.Check())
	}
	g.hold.AddPeak(own.Use)
	g.hold.tenure.Publish(own)

	seen = seen.with(own)
	g.shortSince = since(g.shortSince, seen.room() < 0)
	if named && g.othersHaveChecked(seen, members) {
		if verdict := g.decide(s, own); verdict != nil {
			g.end(g.cover(s, own.Use), verdict)
			g.shortSince = time.Time{}
			g.criticalSince = time.Time{}
			return 0
		}
	}
	return guardPause(seen.room()-s.Unseen, elapsed(g.shortSince), s.Work)
}

// since returns when a condition that holds began to, or the zero time if it does not.
func since(began time.Time, holds bool) time.Time {
	switch {
	case !holds:
		return time.Time{}
	case began.IsZero():
		return time.Now()
	}
	return began
}

// elapsed is time.Since, and 0 for the zero time.
func elapsed(began time.Time) time.Duration {
	if began.IsZero() {
		return 0
	}
	return time.Since(began)
}

// guardPause gives samples that come faster as the room shrinks, as in earlyoom, and
// slower again while a shortage lasts.
func guardPause(room int64, shortFor time.Duration, work int) time.Duration {
	untilShort := time.Duration(min(float64(room)/fastestGrowth, longestGuardPause.Seconds()) * float64(time.Second))
	affordable := min(time.Duration(work)*urgentPausePerWork, longestGuardPause)
	return max(shortestGuardPause, untilShort, affordable, min(shortFor/4, helplessPause))
}

// isMember reports whether the hold was a member of a shared one when a sample was taken.
func (g *guard) isMember(s sample) bool { return g.hold.Shared() && !s.unlocked }

func (g *guard) members(s sample) []share.Listing {
	if !g.isMember(s) {
		return nil
	}
	return share.Of(g.hold.run.LockFile).Members()
}

// withUse returns an activity with a new figure for its use. It says that the hold is
// guarded only if that could end half of it, so that nobody defers to it in vain.
func (g *guard) withUse(own record.Activity, s sample, use int64) record.Activity {
	own.Use = use
	own.GuardedAtMs = 0
	if len(g.cover(s, use)) > 0 {
		own.GuardedAtMs = s.taken.UnixMilli()
	}
	return own
}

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

// machine returns the machine's figures now.
func (g *guard) machine() plan.Machine {
	figures := memory.Now()
	pressure := plan.Pressure(figures.PressureLevel)
	g.criticalSince = since(g.criticalSince, pressure >= plan.Critical)
	return plan.Machine{
		Total:       g.total,
		Available:   figures.Available,
		FreeSwap:    figures.FreeSwap,
		Pressure:    pressure,
		CriticalFor: elapsed(g.criticalSince),
	}
}

// assess returns the situation now. own is this hold's activity.
func (g *guard) assess(work sample, own record.Activity, members []share.Listing) situation {
	run := g.hold.run
	s := situation{
		loads:  []plan.Load{{Need: run.Note.Terms.Need, NeedGiven: run.Note.Terms.NeedGiven, Alone: true}},
		memory: plan.Memory{Budget: run.Settings.Budget},
	}
	if !work.unlocked { // once it has given way, only the budget is its own concern
		s.memory.Machine = g.machine()
	}
	if len(members) > 0 {
		s = s.among(members, g.hold.run.ID)
	}
	if s.someoneIsEnding() { // the pressure gets its time to fall
		g.criticalSince = time.Time{}
	}
	return s.with(own)
}

// othersHaveChecked reports whether the other members' figures can be gone by. Until a
// member has seen the shortage, its figure is an estimate, which may be too high. The
// machine's own figures need no such check, and leave no time for one.
func (g *guard) othersHaveChecked(seen situation, members []share.Listing) bool {
	if seen.memory.Short() || seen.exceedsByItself() || elapsed(g.shortSince) >= confirmationPatience {
		return true
	}
	return !slices.ContainsFunc(members, func(member share.Listing) bool {
		looked := member.Terms.GuardedAtMs
		return member.ID != g.hold.run.ID && looked != 0 && looked <= g.shortSince.UnixMilli()
	})
}

// decide returns why this hold must end its commands, or nil if it need not. own must
// be published already: by fresher figures than the others have, each of two members
// could find that it is the one to go. A verdict leaves the mark in a member's note
// that keeps the others from going too, until its next sample.
func (g *guard) decide(s sample, own record.Activity) *OutOfMemoryError {
	var seen situation
	namesSelf := func(members []share.Listing) bool {
		seen = g.assess(s, own, members)
		return seen.namesSelf()
	}
	var named bool
	if g.isMember(s) {
		marked := own
		marked.EndingAtMs = time.Now().UnixMilli()
		share.Of(g.hold.run.LockFile).Exclusively(func() {
			named = namesSelf(g.members(s))
			if named {
				g.hold.tenure.Publish(marked)
			}
		})
	} else {
		named = namesSelf(nil)
	}
	if !named || s.unlocked && g.containsHolder(s) {
		return nil
	}
	return g.explain(seen, s)
}

// containsHolder reports whether a run that has the lock is in a sample. That is one
// that the command started after it gave way, whose command is not ours to end.
func (g *guard) containsHolder(s sample) bool {
	view, _ := lock.New(g.hold.run.LockFile).Look()
	holders := g.hold.run.Planner().HolderPIDs(view.Holder)
	for _, p := range s.parts {
		for pid := range g.meter.Sizes(p.tree) {
			if slices.Contains(holders, pid) {
				return true
			}
		}
	}
	return false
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
