// Package tenure is what a run does from taking the lock until it has left.
package tenure

import (
	"github.com/heavylock/heavy-lock/internal/line"
	"github.com/heavylock/heavy-lock/internal/lock"
)

// A Tenure is one taking of the lock.
type Tenure struct {
	lock  *lock.Lock
	claim *lock.Claim
}

// Begin starts the tenure of a run that has just taken the lock.
func Begin(l *lock.Lock, claim *lock.Claim) *Tenure { return &Tenure{l, claim} }

// ID is the id in the lock file.
func (t *Tenure) ID() string { return t.claim.Holder.ID }

// End releases the lock, and wakes the line whatever became of the file.
func (t *Tenure) End() error {
	err := t.claim.Release()
	line.Of(t.lock.Path()).Ring()
	t.lock.Tidy()
	return err
}
