package acquire

import (
	"context"
	"path/filepath"
	"time"

	"github.com/heavylock/heavy-lock/internal/failpoint"
	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/system/proc"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// tryPatience is how long Try lets another run finish with the gate.
const tryPatience = 250 * time.Millisecond

// Wait stands in line until the run has the lock, fails, or ctx ends. Without the
// lock, it leaves nothing behind but the run's kept place.
func (r *Run) Wait(ctx context.Context) (*holding.Hold, error) {
	result, err := r.arrive()
	if err != nil {
		r.place.passOn()
		return nil, err
	}
	if result.hold != nil {
		return result.hold, nil
	}

	r.place.keep()
	for result.hold == nil {
		result, err = r.sleepAndAttempt(ctx, result.retryIn)
		if err != nil {
			r.place.giveUp()
			return nil, err
		}
	}
	r.progress.Acquired(time.Now())
	return result.hold, nil
}

// sleepAndAttempt is one round of a wait. It sleeps for at most retryIn.
func (r *Run) sleepAndAttempt(ctx context.Context, retryIn time.Duration) (outcome, error) {
	r.place.renew(r.self.Terms.Shares() || r.view.IsShared())
	// A ticket that has just been posted may have missed a bell, so that round
	// does not sleep. It also means that the ticket comes before the status line:
	// whoever has seen the line knows that this run has its place.
	if posted := r.place.ticket.Post(); !posted {
		failpoint.Reach(r.req.ID, "queued")
		nextReport := r.progress.report(r.obstacle(), r.place.ticket, r.waiter.BlockedAt)
		r.place.sleeper.sleep(ctx, r.place.ticket, r.view, min(retryIn, nextReport))
	}
	if err := ctx.Err(); err != nil {
		return outcome{}, err
	}
	return r.attempt()
}

// Try takes the lock only if that needs no place in the line. Otherwise it fails
// with an *explain.Busy. It does wait out what takes only a moment: another run's use of the
// gate, or the end of a dead holder's command.
func (r *Run) Try(ctx context.Context) (*holding.Hold, error) {
	hold, err := r.tryBriefly(ctx)
	if err != nil {
		r.place.passOn()
	}
	return hold, err
}

func (r *Run) tryBriefly(ctx context.Context) (*holding.Hold, error) {
	result, err := r.arrive()
	// The clock starts after the first attempt, however slow that was.
	deadline := time.Now().Add(tryPatience)
	for err == nil && result.hold == nil {
		if !r.aboutToClear() || time.Now().After(deadline) {
			busy := r.progress.busy(r.obstacle(), r.place.ticket)
			busy.KeptPlace = r.place.kept != nil
			return nil, busy
		}
		r.place.ticket.Sleep(ctx, min(result.retryIn, quickPoll))
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		result, err = r.attempt()
	}
	return result.hold, err
}

// aboutToClear reports whether what stopped the last attempt should be gone in a moment.
func (r *Run) aboutToClear() bool {
	if r.blocked != nil {
		return true
	}
	// A dead holder's watchdog keeps the gate until it has ended the command.
	holder := r.view.Holder
	return r.view.Gated && !holder.Terms.Foreign() && proc.Gone(holder.PID)
}

// obstacle describes what stopped the last attempt.
func (r *Run) obstacle() obstacle {
	o := obstacle{holder: r.view.Holder, blocked: r.blocked}
	if r.view.IsShared() {
		o.entryErr = r.entrance.err
	}
	return o
}

// arrive makes the first attempt, which on a free lock is all that a run does. If
// that fails, the run moves up to an earlier try's place, and attempts from there.
func (r *Run) arrive() (outcome, error) {
	if err := r.checkRecord(); err != nil {
		return outcome{}, err
	}
	result, err := r.attempt()
	if err != nil || result.hold != nil {
		return result, err
	}
	// It is better to fail now than when the turn has come.
	if err := safefile.Writable(filepath.Dir(r.req.LockFile)); safefile.UnlessMissing(err) != nil {
		return outcome{}, FileError{Err: err}
	}
	if found := r.place.resume(); found {
		return r.attempt()
	}
	return result, nil
}
