// Package tenure is what a run does from taking the lock until it has left.
package tenure

import (
	"os"
	"time"

	"github.com/heavylock/heavy-lock/internal/line"
	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/plan"
)

// callNextAfter keeps the call to the next in line out of the hand-off.
const callNextAfter = 10 * time.Millisecond

// A Tenure is one taking of the lock.
type Tenure struct {
	lock     *lock.Lock
	claim    *lock.Claim
	pace     plan.Pace
	callNext *time.Timer
}

// Begin starts the tenure of a run that has just taken the lock.
func Begin(l *lock.Lock, claim *lock.Claim, pace plan.Pace) *Tenure {
	t := &Tenure{lock: l, claim: claim, pace: pace}
	// The next in line does not know yet that it is, or whom to watch.
	t.callNext = time.AfterFunc(callNextAfter, func() { line.Of(l.Path()).Ring(line.Look) })
	return t
}

// ID is the id in the lock file.
func (t *Tenure) ID() string { return t.claim.Holder.ID }

// Gate returns the locked gate, or nil.
func (t *Tenure) Gate() *os.File {
	if t == nil {
		return nil
	}
	return t.claim.Gate()
}

// End releases the lock, and wakes the line whatever became of the file.
func (t *Tenure) End() error {
	t.callNext.Stop()
	bell := line.Released
	if t.pace.OwesPause(t.claim.Holder.StartedAt, time.Now()) {
		bell = line.ReleasedLong
	}
	err := t.claim.Release()
	line.Of(t.lock.Path()).Ring(bell)
	t.lock.Tidy()
	return err
}

// A Handle is a *heavylock.Hold, which this package cannot name.
type Handle interface{ Release() error }

// Of returns the tenure behind a hold, or nil if another process took the lock.
// The package heavylock supplies it, so that the command and the Mage helpers
// can reach what users need not see.
var Of func(Handle) *Tenure
