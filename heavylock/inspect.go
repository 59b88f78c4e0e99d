package heavylock

import (
	"context"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/status"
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
	Command          string    // what it runs, with arguments joined by spaces, and *** for secrets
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
	seen, err := status.Inspect(ctx, request.Options(opts))
	if err != nil {
		return Status{}, publicError(err)
	}
	public := Status{Path: seen.Path, Holder: publicHolder(seen.Holder), Notes: seen.Remarks}
	for _, row := range seen.Running {
		public.Running = append(public.Running, Running{
			PID:            row.PID,
			Command:        row.Command,
			Cwd:            row.Cwd,
			StartedAt:      row.Since,
			ExpectedEnd:    row.ExpectedEnd(),
			MemoryBytes:    row.Job.Use,
			NeedBytes:      row.Job.Need,
			OtherNamespace: row.Terms.Foreign(),
		})
	}
	for _, row := range seen.Line {
		public.Waiters = append(public.Waiters, Waiter{
			PID:            row.PID,
			Command:        row.Command,
			Cwd:            row.Cwd,
			Since:          row.Since,
			ExpectedStart:  row.Start.At,
			AtLeast:        row.Start.AtLeast,
			NeedBytes:      row.Job.Need,
			OtherNamespace: row.Terms.Foreign(),
		})
	}
	return public, nil
}

func publicHolder(h *record.Holder) *Holder {
	if h == nil {
		return nil
	}
	return &Holder{
		ID:               h.ID,
		PID:              h.PID,
		ProcessStartedAt: h.ProcessStartedAt,
		Command:          h.Command,
		Cwd:              h.Cwd,
		StartedAt:        h.StartedAt,
	}
}
