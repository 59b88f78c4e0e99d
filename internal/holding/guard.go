package holding

import (
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/lock/share"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/system/memory"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// Each guarded run measures, asks plan.Evict who must go, and ends its own commands if
// that is itself. No run ever ends another's.

const (
	// fastestGrowth, in bytes a second, is what the pace of the samples allows for.
	fastestGrowth = 2 << 30
	// urgentPausePerWork keeps sampling near the limit under a twentieth of a core.
	urgentPausePerWork = 400 * time.Microsecond
	shortestGuardPause = 5 * time.Millisecond
	// longestGuardPause keeps a guarded member from being taken for a stopped one.
	longestGuardPause = time.Second
	// silentAfter is how old a member's figures are when it counts as stopped. A
	// stopped run cannot say so itself, and a sandbox may hide its process.
	silentAfter = 3 * time.Second
	// stillFalling is the loss of memory, after TERM, that brings KILL at once.
	stillFalling = 16 << 20
)

// A guard keeps one hold from running the machine out of memory.
type guard struct {
	hold  *Hold
	total int64 // the machine's memory
}

func newGuard(h *Hold) *guard { return &guard{hold: h, total: memory.Total()} }

// A scene is what plan.Evict decides on.
type scene struct {
	loads  []plan.Load
	self   int // the index of this hold's load, or -1
	memory plan.Memory
}

// look returns the scene now. own is this hold's activity, and members those of its
// shared hold, if any. A member goes by its published figures alone, its own too: with
// fresher ones of its own, each of two could find that it is the one to go.
func (g *guard) look(own record.Activity, members []share.Listing) scene {
	config := g.hold.config
	s := scene{self: -1, memory: plan.Memory{Budget: config.Budget, Total: g.total, Available: available()}}
	if !g.hold.Shared() {
		s.self = 0
		s.loads = []plan.Load{{
			Use:       own.Use,
			Need:      config.Need,
			NeedGiven: config.NeedGiven,
			Alone:     true,
			Guarded:   own.GuardedAtMs != 0,
		}}
	}
	for i, member := range members {
		terms := member.Terms
		if member.ID == g.hold.member.RunID() {
			s.self = i
		}
		s.memory.Budget = min(s.memory.Budget, terms.Budget)
		s.loads = append(s.loads, plan.Load{
			Use:       terms.Use,
			Need:      terms.Need,
			NeedGiven: terms.NeedGiven != 0,
			Began:     member.Since,
			Guarded:   isWithin(terms.GuardedAtMs, silentAfter),
			Ending:    isWithin(terms.EndingAtMs, proctree.EndLimit),
		})
	}
	return s
}

func isWithin(ms int64, d time.Duration) bool { return time.Since(time.UnixMilli(ms)).Abs() < d }

// available returns the machine's free memory, or 0 where that cannot be trusted.
func available() int64 {
	if !memory.AvailableIsExact {
		return 0
	}
	return memory.Available()
}

// room returns how much the holds can grow before memory is short.
func (g *guard) room(own record.Activity) int64 {
	var members []share.Listing
	if g.hold.Shared() {
		members = g.hold.member.Members()
	}
	s := g.look(own, members)
	return s.memory.Room(s.loads)
}

// pause returns the longest that the next sample can wait. Samples come faster as the
// room shrinks, as in earlyoom.
func (g *guard) pause(room int64, usage proctree.Usage) time.Duration {
	untilShort := time.Duration(min(float64(room)/fastestGrowth, longestGuardPause.Seconds()) * float64(time.Second))
	affordable := min(time.Duration(usage.Work)*urgentPausePerWork, longestGuardPause)
	return max(shortestGuardPause, untilShort, affordable)
}

// enforce ends the hold's commands if it is the one to go, and reports whether it was.
// It returns when they are gone. own must be published already.
func (g *guard) enforce(own record.Activity, treeOf func(*Command) *proctree.Tree) (ended bool) {
	verdict := g.decide(own)
	if verdict == nil {
		return false
	}
	g.endCommands(verdict, treeOf)
	return true
}

// decide returns why this hold must end its commands, or nil if it need not. For a
// member, a verdict also leaves the mark in its note that keeps the others from going too.
func (g *guard) decide(own record.Activity) *OutOfMemoryError {
	if !g.hold.Shared() {
		return g.look(own, nil).verdict()
	}
	// Ask first without the members' mutex, since the answer is usually no.
	verdict := g.look(own, g.hold.member.Members()).verdict()
	if verdict == nil {
		return nil
	}
	marked := own
	marked.EndingAtMs = time.Now().UnixMilli()
	published := g.hold.member.PublishIf(marked, func(members []share.Listing) bool {
		verdict = g.look(own, members).verdict()
		return verdict != nil
	})
	if !published {
		return nil
	}
	return verdict
}

// verdict says why this hold must end its commands, or is nil if it need not.
func (s scene) verdict() *OutOfMemoryError {
	victim, shortage := plan.Evict(s.loads, s.memory)
	if shortage == plan.NoShortage || victim != s.self {
		return nil
	}
	return &OutOfMemoryError{
		shortage: shortage,
		load:     s.loads[victim],
		others:   len(s.loads) - 1,
		limit:    s.memory.Limit(s.loads),
		memory:   s.memory,
	}
}

// endCommands ends the tree of each command that runs, and waits until they are gone.
func (g *guard) endCommands(verdict *OutOfMemoryError, treeOf func(*Command) *proctree.Tree) {
	urgent := func(grown int64) bool {
		machineFalls := verdict.shortage == plan.MachineShort && available() < verdict.memory.Available-stillFalling
		return grown > stillFalling || machineFalls
	}
	var endings sync.WaitGroup
	defer endings.Wait()

	g.hold.mu.Lock()
	defer g.hold.mu.Unlock()
	for _, c := range g.hold.commands {
		if c.verdict != nil { // something of it has survived an earlier ending
			continue
		}
		g.hold.outOfMemory = true
		c.verdict = verdict
		c.gone = make(chan struct{})
		endings.Add(1)
		go func() {
			defer endings.Done()
			defer close(c.gone)
			treeOf(c).End(urgent)
		}()
	}
}
