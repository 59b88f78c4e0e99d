package holding

import (
	"cmp"
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/internal/explain"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// lateAfter is how late a sample is when this process must have been stopped.
const lateAfter = time.Second

// idleness follows how long a hold's work has used almost no processor time.
type idleness struct {
	hold   *Hold
	cost   func() history.Cost // the command's, read from the history at most once
	budget func() int64

	sampledAt time.Time
	quiet     proctree.Quiet
	use       int64     // the bytes at that sample
	startedAt time.Time // when the work last started a process, or could not be seen
	// awakeSince is when it was last stopped. A command that is stopped is quiet, but
	// may be busy again at any moment.
	awakeSince time.Time
	told       bool
}

func newIdleness(h *Hold) idleness {
	return idleness{
		hold:       h,
		cost:       sync.OnceValue(h.cost),
		budget:     sync.OnceValue(h.run.Settings.BudgetOrDefault),
		startedAt:  h.began,
		sampledAt:  h.began,
		quiet:      proctree.NewQuiet(h.began, cmp.Or(h.run.GiveWayAfter(), plan.UsualPace().Idle)),
		awakeSince: h.began,
	}
}

// scaled returns a threshold that is meant for half a minute of quiet, made small
// enough for a hold that gives way sooner.
func (i *idleness) scaled(threshold time.Duration, partOfSetting time.Duration) time.Duration {
	if after := i.hold.run.GiveWayAfter(); after > 0 {
		return min(threshold, after/partOfSetting)
	}
	return threshold
}

// update counts a sample, which came some time after it was due.
func (i *idleness) update(s sample, late time.Duration, meter *proctree.Meter) {
	i.quiet.Update(s.taken, s.Usage, meter)
	i.use = s.Bytes
	i.sampledAt = s.taken
	// Work that cannot be seen must not pass for quiet work.
	isUnseen := s.Bytes == 0 || s.Partial
	if isUnseen {
		i.quiet.Restart()
	}
	if isUnseen || s.Started {
		i.startedAt = s.taken
	}
	if s.Stopped || late > i.scaled(lateAfter, 2) {
		i.awakeSince = s.taken
	}
}

// reasonToGiveWay words why the hold should give way if anyone waits, or returns "".
func (i *idleness) reasonToGiveWay() string {
	after := i.hold.run.GiveWayAfter()
	switch {
	case after == 0 || i.sampledAt.Sub(i.awakeSince) < after:
		return ""
	case i.quiet.For() >= after:
		// The command's usual time plays no part: a watcher may run for any time.
		return explain.GaveWayIdle(i.quiet.For())
	case i.isStalled():
		return explain.GaveWayStalled(i.sampledAt.Sub(i.hold.began))
	}
	return ""
}

// isStalled recognises a hung test that spins, and so is never idle. A cold build is often
// overdue too, but it keeps starting compilers. A long link starts none, but it is large, and
// what started beside it might not fit.
func (i *idleness) isStalled() bool {
	pace := i.hold.run.Pace
	startsNothing := min(i.sampledAt.Sub(i.startedAt), i.sampledAt.Sub(i.awakeSince)) >= pace.Stalled
	return startsNothing && i.use < i.budget()/10 && i.sampledAt.Sub(i.hold.began) >= pace.HungAfter(i.cost().Longest)
}

// isNotable reports whether people should hear that the work is idle: it has been quiet
// for long enough, and is past the time that its command usually takes.
func (i *idleness) isNotable() bool {
	return i.quiet.For() >= i.hold.run.Pace.Idle && i.sampledAt.Sub(i.hold.began) >= i.cost().Usual()
}

// tellOnce tells the hold's own user that it is idle, the first time that anyone waits for it.
func (i *idleness) tellOnce() {
	if i.told {
		return
	}
	waitingSteps := i.hold.steps().Waiting()
	idle := explain.Idle("this command", i.quiet.For(), waitingSteps)
	switch {
	case i.hold.othersWait():
		i.hold.run.Say("others are waiting for the lock, and " + idle)
	case waitingSteps > 0:
		i.hold.run.Say(idle)
	default:
		return
	}
	i.told = true
}
