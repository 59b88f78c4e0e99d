package heavylock

import (
	"context"
	"time"

	"github.com/heavylock/heavy-lock/internal/line"
	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/record"
)

// Status is the lock at one moment.
type Status struct {
	Path    string   // the lock file, as an absolute path
	Holder  *Holder  // nil when the lock is free or its holder is dead
	Waiters []Waiter // next first; an implementation that only polls is not seen
}

// Holder is the record in the lock file. Its text comes from another process:
// escape it before it reaches a terminal or a shell.
type Holder struct {
	ID               string    // a random UUID, new for each taking of the lock
	PID              int       // the process that holds the lock
	ProcessStartedAt string    // that process's start time, as ps prints it
	Command          string    // what it runs, with arguments joined by spaces
	Cwd              string    // its working folder
	StartedAt        time.Time // when it took the lock, to the millisecond
}

// Waiter is a run in line. Its text comes from another process, as a
// [Holder]'s does.
type Waiter struct {
	PID     int       // the process that waits
	Command string    // what it will run
	Cwd     string    // its working folder
	Since   time.Time // when it arrived, to the millisecond
}

// Inspect reports who holds the lock and who waits for it, also under CI.
// It changes no file and delays no run.
func Inspect(ctx context.Context, opts Options) (Status, error) {
	path, err := opts.withDefaults().lockPath()
	if err != nil {
		return Status{}, &Error{Op: opLocate, Path: path, Err: err}
	}
	if err := ctx.Err(); err != nil {
		return Status{}, &Error{Op: opInspect, Path: path, Err: err}
	}
	seen, err := lock.New(path).Look()
	if err != nil {
		return Status{}, &Error{Op: opInspect, Path: path, Err: withHint(err)}
	}
	status := Status{Path: path, Holder: publicHolder(seen.Holder)}
	for _, w := range line.Of(path).Waiters(seen.Holder) {
		status.Waiters = append(status.Waiters, Waiter{PID: w.PID, Command: w.Command, Cwd: w.Cwd, Since: w.Since})
	}
	return status, nil
}

func publicHolder(h *record.Holder) *Holder {
	if h == nil {
		return nil
	}
	return &Holder{h.ID, h.PID, h.ProcessStartedAt, h.Command, h.Cwd, h.StartedAt}
}
