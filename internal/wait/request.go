package wait

import (
	"cmp"
	"context"
	"io"

	"github.com/heavylock/heavy-lock/internal/history"
	"github.com/heavylock/heavy-lock/internal/memory"
	"github.com/heavylock/heavy-lock/internal/plan"
	"github.com/heavylock/heavy-lock/internal/record"
	"github.com/heavylock/heavy-lock/internal/settings"
)

// A Request is a run as its caller describes it.
type Request struct {
	Path    string // the lock file
	ID      string
	Command string
	Stderr  io.Writer
	Pace    plan.Pace
	KnownAs string // to the history, if not as Command
	settings.Settings
}

// terms adds what the request asks for to a run's terms. Only a run that shares
// reads the history before it starts.
func (req Request) terms(t record.Terms, subject history.Subject) record.Terms {
	if t.Need = req.Need; req.Slots <= 1 {
		return t
	}
	if t.Budget = req.Budget; t.Budget == 0 {
		t.Budget = memory.Total() / 4 * 3
	}
	if t.Budget == 0 { // nothing can be said to fit
		return t
	}
	cost, need := history.Allow(history.Store(req.History), subject, t.Budget)
	t.Slots, t.Need = req.Slots, cmp.Or(req.Need, need)
	t.UsualMs, t.LongestMs = cost.Usual().Milliseconds(), cost.Longest.Milliseconds()
	return t
}

type knownAsKey struct{}

// KnownAs returns a context whose holds the history knows by another command
// than the one in their record.
func KnownAs(ctx context.Context, command string) context.Context {
	return context.WithValue(ctx, knownAsKey{}, command)
}

// KnownIn returns what [KnownAs] gave a context, or "".
func KnownIn(ctx context.Context) string {
	command, _ := ctx.Value(knownAsKey{}).(string)
	return command
}
