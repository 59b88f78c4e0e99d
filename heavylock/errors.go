package heavylock

import (
	"errors"

	"github.com/heavylock/heavy-lock/internal/acquire"
	"github.com/heavylock/heavy-lock/internal/explain"
	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/lock/record"
)

// ErrOutOfMemory matches, with [errors.Is], the error for a command that the guard has
// ended. That error has the methods ExitCode and ExitStatus, which both return 137.
// The guard is off unless HEAVY_LOCK_GUARD or the settings file turns it on. It ends
// only commands that [Run] or Mage started, and never this process.
var ErrOutOfMemory = holding.ErrOutOfMemory

// Error is a failure of the lock itself, as opposed to the work under it.
type Error struct {
	Op   string // "locate", "take", "wait for", "release" or "inspect"
	Path string // the lock file
	Err  error  // the cause
}

// Error names the operation, the path and the cause, on one line.
func (e *Error) Error() string { return (*acquire.Error)(e).Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// BusyError is how [TryAcquire] says that it would have had to wait.
type BusyError struct {
	// Holder is nil when the lock is free but others are ahead, or are just taking it.
	Holder *Holder

	details *explain.Busy // nil in an error that a caller has made
}

// Error names the holder, on one line.
func (e *BusyError) Error() string {
	if e.details != nil {
		return e.details.Error()
	}
	var busy explain.Busy
	if h := e.Holder; h != nil {
		busy.Holder = &record.Holder{PID: h.PID, Command: h.Command, Cwd: h.Cwd, StartedAt: h.StartedAt}
	}
	return busy.Error()
}

// publicError gives an error from the package acquire a type that callers can name.
func publicError(err error) error {
	var busy *explain.Busy
	if errors.As(err, &busy) {
		holder := publicHolder(busy.Holder)
		if holder != nil {
			holder.Command = explain.Command(*busy.Named)
		}
		return &BusyError{Holder: holder, details: busy}
	}
	return acquire.Retype[Error](err)
}
