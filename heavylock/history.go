package heavylock

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
)

// Entry is a hold that has ended. Its text comes from another process, as a
// [Holder]'s does, and is cut if it was long.
type Entry struct {
	Command   string        // what it ran
	Cwd       string        // its working folder
	StartedAt time.Time     // when it took the lock, to the millisecond
	Waited    time.Duration // before StartedAt
	Held      time.Duration // after StartedAt
	PeakBytes int64         // of its whole process tree, or 0 if not measured
	ExitCode  *int          // nil after a bare [Hold.Release], whose outcome is not known
}

// History returns the holds that are remembered, oldest first: the last 10,000
// at least, or none if the history is off. With an error, it still returns
// those that it could read. A lock that [Options.Path] names has no history, so
// setting that is an error.
func History(ctx context.Context, opts Options) ([]Entry, error) {
	stored, err := readHistory(ctx, opts)
	var entries []Entry
	for _, e := range stored {
		entries = append(entries, Entry{
			Command:   e.Command,
			Cwd:       e.Cwd,
			StartedAt: e.StartedAt,
			Waited:    e.Waited,
			Held:      e.Held,
			PeakBytes: e.Peak,
			ExitCode:  e.ExitCode,
		})
	}
	if err != nil {
		return entries, fmt.Errorf("cannot read the history: %w", err)
	}
	return entries, nil
}

func readHistory(ctx context.Context, opts Options) ([]history.Entry, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if opts.Path != "" {
		return nil, errors.New("a lock that Options.Path names keeps none; leave Path empty for the history of the machine's lock")
	}
	policy, err := request.Options(opts).Policy()
	if err != nil {
		return nil, err
	}
	return history.Store(policy.History).Entries()
}
