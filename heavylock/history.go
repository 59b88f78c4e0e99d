package heavylock

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/heavylock/heavy-lock/internal/history"
)

// Entry is a hold that has ended. Its text comes from another process, as a
// [Holder]'s does, and is cut if it was long.
type Entry struct {
	Command   string
	Cwd       string
	StartedAt time.Time     // when it took the lock, to the millisecond
	Waited    time.Duration // before StartedAt
	Held      time.Duration // after StartedAt
	PeakBytes int64         // of its whole process tree, or 0 if not measured
	ExitCode  *int          // nil after a bare [Hold.Release], which counts as a success
}

// History returns the holds that are remembered, oldest first: the last 10,000
// at least, or none if the history is off. With an error, it still returns
// those that it could read.
func History(ctx context.Context, opts Options) ([]Entry, error) {
	chosen, err := opts.withDefaults().settings()
	var stored []history.Entry
	if err = cmp.Or(ctx.Err(), err); err == nil {
		stored, err = history.Store(chosen.History).Entries()
	}
	var entries []Entry
	for _, e := range stored {
		entries = append(entries, Entry{e.Command, e.Cwd, e.StartedAt, e.Waited, e.Held, e.Peak, e.ExitCode})
	}
	if err != nil {
		err = fmt.Errorf("cannot read the history: %w", err)
	}
	return entries, err
}
