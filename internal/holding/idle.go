package holding

import (
	"cmp"
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/internal/explain"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// lateAfter is how late a sample is when this process must have been stopped.
const lateAfter = time.Second

// idleness follows how long a hold's work has used almost no processor time.
type idleness struct {
	hold  *Hold
	usual func() time.Duration // the command's, read from the history at most once

	sampledAt time.Time
	quiet     proctree.Quiet
	// awakeSince is when it was last stopped. A command that is stopped is quiet, but
	// may be busy again at any moment.
	awakeSince time.Time
	told       bool
}

func newIdleness(h *Hold) idleness {
	return idleness{
		hold:       h,
		usual:      sync.OnceValue(func() time.Duration { return h.cost().Usual() }),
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
func (i *idleness) update(s sample, late time.Duration) {
	i.quiet.Update(s.taken, s.Usage)
	i.sampledAt = s.taken
	// Work that cannot be seen must not pass for quiet work.
	if s.Bytes == 0 || s.Partial {
		i.quiet.Restart()
	}
	if s.Stopped || late > i.scaled(lateAfter, 2) {
		i.awakeSince = s.taken
	}
}

// mayGiveWay reports whether the hold should give way if anyone waits. The command's
// usual time plays no part: a watcher that was quit after three hours has taught the
// history three hours.
func (i *idleness) mayGiveWay() bool {
	after := i.hold.run.GiveWayAfter()
	return after > 0 && i.quiet.For() >= after && i.sampledAt.Sub(i.awakeSince) >= after
}

// isNotable reports whether people should hear that the work is idle: it has been quiet
// for long enough, and is past the time that its command usually takes.
func (i *idleness) isNotable() bool {
	return i.quiet.For() >= i.hold.run.Pace.Idle && i.sampledAt.Sub(i.hold.began) >= i.usual()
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
