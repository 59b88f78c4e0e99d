package heavylock

import (
	"cmp"
	"context"
	"time"

	"github.com/heavylock/heavy-lock/internal/forecast"
	"github.com/heavylock/heavy-lock/internal/history"
	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/memory"
	"github.com/heavylock/heavy-lock/internal/plan"
	"github.com/heavylock/heavy-lock/internal/record"
)

// Status is the lock at one moment.
type Status struct {
	Path    string    // the lock file, as an absolute path
	Holder  *Holder   // nil when the lock is free or its holder is dead
	Waiters []Waiter  // next first; an implementation that only polls is not seen
	Running []Running // the holder, or each member of a shared hold
	// Notes explain the wait to people, such as that the holder may be hung.
	// Their wording may change.
	Notes []string
}

// Running is a command that has the lock. Its text comes from another process,
// as a [Holder]'s does. A time or a size that is not known is zero.
type Running struct {
	PID            int
	Command        string
	Cwd            string
	StartedAt      time.Time
	ExpectedEnd    time.Time // by its usual time, so it may have passed
	MemoryBytes    int64     // what its process tree uses now
	NeedBytes      int64     // what is allowed for it
	OtherNamespace bool      // PID is from another pid namespace, and means nothing here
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

	ExpectedStart  time.Time // zero if it is not known
	AtLeast        bool      // a command ahead has no history, so ExpectedStart is too early
	NeedBytes      int64     // the memory to allow for it, or 0 if that is not known
	OtherNamespace bool      // PID is from another pid namespace, and means nothing here
}

// Inspect reports who holds the lock and who waits for it, also under CI.
// It changes no file and delays no run.
func Inspect(ctx context.Context, opts Options) (Status, error) {
	opts = opts.withDefaults()
	path, err := opts.lockPath()
	if err != nil {
		return Status{}, &Error{Op: opLocate, Path: path, Err: err}
	}
	chosen, err := opts.settings()
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return Status{}, &Error{Op: opInspect, Path: path, Err: err}
	}
	l := lock.New(path)
	seen, err := l.Look()
	if err != nil {
		return Status{}, &Error{Op: opInspect, Path: path, Err: withHint(path, err)}
	}
	outlook := forecast.Survey(path, seen.Holder, history.Store(chosen.History))

	status := Status{Path: path, Holder: publicHolder(seen.Holder)}
	for _, r := range outlook.Running {
		if !r.Terms.Shares() && l.Sees(seen.Holder) {
			r.Plan.Use, _ = (&memory.Tree{Root: r.PID}).Sample()
		}
		status.Running = append(status.Running, Running{r.PID, r.Command, r.Cwd, r.Since, r.End(), r.Plan.Use, r.Plan.Need, r.Terms.Foreign()})
	}
	for _, w := range outlook.Line {
		status.Waiters = append(status.Waiters, Waiter{w.PID, w.Command, w.Cwd, w.Since, w.Start.At, w.Start.AtLeast, w.Plan.Need, w.Terms.Foreign()})
	}
	for _, note := range []string{outlook.Why(), outlook.Hung(plan.UsualPace())} {
		if note != "" {
			status.Notes = append(status.Notes, note)
		}
	}
	return status, nil
}

func publicHolder(h *record.Holder) *Holder {
	if h == nil {
		return nil
	}
	return &Holder{h.ID, h.PID, h.ProcessStartedAt, h.Command, h.Cwd, h.StartedAt}
}
