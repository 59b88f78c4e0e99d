package wait

import (
	"context"
	"io"

	"github.com/heavylock/heavy-lock/internal/plan"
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
