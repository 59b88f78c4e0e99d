// Package acquire takes one run from its arrival to the lock. It is the API that
// the command and the Mage helpers use, and that the package heavylock wraps.
//
// [Acquire] first looks for a reason not to queue: a hold that the caller can
// join, or CI. Otherwise a [Run] looks at the lock, asks the schedule whether it
// may try, and sleeps in the line until it may. Either way the caller gets a
// [Handle]. The package also words all that a waiter is told.
//
// "Rule N" refers to docs/protocol.md.
package acquire

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/text"
)

// Acquire returns a handle on the lock, which the caller must release. It waits
// until it is the caller's turn, or ctx ends. Every error is an *Error.
func Acquire(ctx context.Context, call Call) (*Handle, error) {
	return acquire(ctx, call, (*Run).Wait)
}

// TryAcquire is [Acquire] without the wait. Where that would have waited, its
// error wraps a *Busy.
func TryAcquire(ctx context.Context, call Call) (*Handle, error) {
	return acquire(ctx, call, (*Run).Try)
}

// A takeFunc is how a run gets the lock: [Run.Wait] or [Run.Try].
type takeFunc func(*Run, context.Context) (*holding.Hold, error)

func acquire(ctx context.Context, call Call, take takeFunc) (*Handle, error) {
	call.Options = call.withDefaults()
	// A call that joins a hold in ctx, or runs under CI, needs no path. So a bad
	// one is reported only after those.
	path, pathErr := call.lockPath()
	if err := ctx.Err(); err != nil {
		return nil, &Error{Op: opWait, Path: path, Err: err}
	}
	if handle := joinFromContext(ctx, call.Path != "", path); handle != nil {
		return call.checkJoined(handle)
	}
	if ci := call.Getenv(settings.EnvCI); ci != "" { // rule 8
		call.explainCI(ci)
		return newHandle(&target{}), nil
	}
	if pathErr != nil {
		return nil, &Error{Op: opLocate, Path: path, Err: pathErr}
	}
	if handle := joinInherited(path, call.Getenv(settings.EnvID)); handle != nil { // rule 7
		return call.checkJoined(handle)
	}

	hold, err := call.take(ctx, path, take)
	if err != nil {
		return nil, takeError(path, err)
	}
	return newHandle(&target{
		id:        hold.ID(),
		path:      path,
		shared:    hold.Shared(),
		hold:      hold,
		hideFirst: call.Getenv(settings.EnvFirst) != "",
	}), nil
}

// take reads the settings, and gets the lock at path for a call that has no hold to join.
func (c Call) take(ctx context.Context, path string, take takeFunc) (*holding.Hold, error) {
	chosen, err := c.Settings()
	if err != nil {
		return nil, err
	}
	pace := plan.UsualPace()
	pace.Poll = c.PollInterval
	if !line.HasPollers {
		pace.Mark = 0
	}
	run, err := NewRun(Request{
		Path:       path,
		ID:         record.NewID(),
		Command:    c.Command,
		MinNeed:    c.MinNeed,
		OneCommand: c.OneCommand,
		Stderr:     c.Stderr,
		Pace:       pace,
		Settings:   chosen,
	})
	if err != nil {
		return nil, err
	}
	return take(run, ctx)
}

// checkJoined returns a handle on a hold that the call has joined, unless the call
// asked to be alone and that hold is shared. Waiting would never end, since the
// hold around the call cannot end before the call does.
func (c Call) checkJoined(handle *Handle) (*Handle, error) {
	if !c.Alone || !handle.target.shared {
		return handle, nil
	}
	refusal := &settings.BadValue{
		Name: "Options.Alone",
		Err:  errors.New("cannot be honoured inside a shared hold; ask to be alone on the outer run"),
	}
	if c.FromCommandLine {
		refusal.Name = "--alone"
	}
	releaseErr := handle.Release()
	return nil, &Error{Op: opTake, Path: handle.target.path, Err: errors.Join(releaseErr, refusal)}
}

// explainedCI keeps the notice to one line in a process.
var explainedCI atomic.Bool

// explainCI tells a user who wrote CI=false, and so meant the opposite, that the
// lock is skipped all the same.
func (c Call) explainCI(value string) {
	if value != "0" && !strings.EqualFold(value, "false") {
		return
	}
	if already := explainedCI.Swap(true); !already {
		fmt.Fprintf(text.NewOutbox(c.Stderr), "heavy-lock: CI=%s skips the lock, as any value does; unset CI to use it\n", value)
	}
}
