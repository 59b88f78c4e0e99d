package acquire

import (
	"time"

	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/share"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// An outcome is what came of one attempt.
type outcome struct {
	hold    *holding.Hold // nil if the run did not get the lock
	retryIn time.Duration // then, the longest to sleep before the next attempt
}

// attempt looks at the lock once. It enters a shared hold that has room, or takes
// the lock if that is free and it is this run's turn. It never sleeps.
func (r *Run) attempt() (outcome, error) {
	bell := r.place.sleeper.takeBell()
	seen, err := r.look(bell)
	if err != nil {
		return outcome{}, FileError{Err: err}
	}
	mayEnter := r.self.Terms.Shares() && r.view.IsShared() && r.entrance.isDue(r.view.Holder, bell)
	if mayEnter || bell != line.NoBell || !seen.Held {
		r.relearn()
	}
	if mayEnter {
		var member *share.Member
		member, r.blocked = r.entrance.enter(r.view.Holder, r.self, r.place.ticket)
		if member != nil {
			return outcome{hold: holding.AsMember(member, r.arrival())}, nil
		}
		if r.blocked != nil {
			return outcome{retryIn: min(r.waiter.Poll, unwatchedPoll)}, nil
		}
	}

	var move plan.Move
	r.waiter, move = r.waiter.Next(seen)
	if !move.Take {
		return outcome{retryIn: move.Sleep}, nil
	}
	// The clock may have been set since the run arrived, which changes its start time.
	if err := r.readStartTime(); err != nil {
		return outcome{}, err
	}
	hold, err := r.takeFreeLock()
	r.blocked = safefile.AsInUse(err)
	if r.blocked != nil {
		r.waiter, move = r.waiter.Blocked(seen.Now)
		return outcome{retryIn: move.Sleep}, nil
	}
	if err != nil {
		return outcome{}, FileError{Err: err}
	}
	return outcome{hold: hold}, nil
}

// look updates r.view, and gathers what the next move depends on. bell is what
// ended the last sleep.
func (r *Run) look(bell line.Bell) (plan.Seen, error) {
	view, err := r.lock.Look()
	if err != nil {
		return plan.Seen{}, err
	}
	previous := r.view.Holder
	r.view = view
	r.blocked = nil

	seen := plan.Seen{Now: time.Now(), Held: view.Holder != nil}
	// Walking the line is the dear part. It is needed only when the lock is free,
	// and not even then if the bell has said that this run is first.
	if !seen.Held && !bell.SaysFirst() {
		seen.Ahead = r.place.ticket.RingAhead(r.waiter.Passed)
	}
	switch bell {
	case line.Released:
		seen.Pause = false
	case line.ReleasedLong:
		seen.Pause = r.waiter.PauseEvery > 0
	default:
		// The holder did not say whether pollers are owed a pause, so go by the last
		// one seen. One that died, and left a stale file, earns them none.
		seen.Pause = previous != nil && !view.Stale && r.waiter.OwesPause(previous.StartedAt, seen.Now)
	}
	return seen, nil
}

// takeFreeLock tries for a lock that looks free. A run that would share, and
// cannot, says why and takes it alone. After a *safefile.InUseError, the attempt is
// worth repeating soon.
func (r *Run) takeFreeLock() (*holding.Hold, error) {
	var cannotShare error
	if r.self.Terms.Shares() {
		member, err := share.Begin(r.lock, r.self)
		if err == nil {
			return holding.AsMember(member, r.arrival()), nil
		}
		if safefile.AsInUse(err) != nil {
			return nil, err
		}
		cannotShare = err
	}
	alone := r.self
	alone.Terms.Slots = 0
	alone.Terms.WhyAlone = r.req.WhyAlone
	exclusive, err := r.lock.Take(alone)
	if err != nil {
		return nil, err
	}
	if cannotShare != nil {
		r.progress.Say("cannot share the lock, so running alone: " + cannotShare.Error())
	}
	return holding.Alone(exclusive, r.arrival()), nil
}
