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
	"io"
	"strings"
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/text"
)

// Acquire returns a handle on the lock, which the caller must release. It waits
// until it is the caller's turn, or ctx ends. Every error is an *Error, which wraps
// a *Busy if the call's timeout has passed.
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
	handle, err := handleFor(ctx, call, take)
	if err != nil {
		return nil, err
	}
	handle.stderr = call.Stderr
	if call.CountProgram && handle.Hold() != nil {
		handle.uncountProgram = handle.Hold().CountProgram()
	}
	return handle, nil
}

func handleFor(ctx context.Context, call Call, take takeFunc) (*Handle, error) {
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
	req, err := c.request(path)
	if err != nil {
		return nil, err
	}
	if c.Caller.IsCommand() && req.Timeout != nil {
		return req.takeWithin(ctx, *req.Timeout)
	}
	return req.take(ctx, take)
}

func (req Request) take(ctx context.Context, take takeFunc) (*holding.Hold, error) {
	run, err := NewRun(req)
	if err != nil {
		return nil, err
	}
	return take(run, ctx)
}

// takeWithin waits for at most limit, and then fails with a *Busy.
func (req Request) takeWithin(ctx context.Context, limit time.Duration) (*holding.Hold, error) {
	if limit > 0 {
		limited, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		hold, err := req.take(limited, (*Run).Wait)
		if !errors.Is(err, context.DeadlineExceeded) {
			return hold, err
		}
		req.ID = record.NewID()
	}
	// A last try takes a lock that has just come free, and otherwise names the holder.
	hold, err := req.take(ctx, (*Run).Try)
	var busy *Busy
	if errors.As(err, &busy) {
		busy.Waited = limit
	}
	return hold, err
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
	if c.Caller.IsCommand() {
		refusal.Name = "--alone"
	}
	releaseErr := handle.Release()
	return nil, &Error{Op: opTake, Path: handle.target.path, Err: errors.Join(releaseErr, refusal)}
}

// explainCI tells a user who wrote CI=false, and so meant the opposite, that the
// lock is skipped all the same.
func (c Call) explainCI(value string) {
	if value == "0" || strings.EqualFold(value, "false") {
		sayOnce(c.Stderr, "CI="+value+" skips the lock, as any value does; unset CI to use it")
	}
}

// said has the messages of sayOnce as its keys.
var said sync.Map

// sayOnce prints a line about the set-up, unless this process has printed it before.
func sayOnce(stderr io.Writer, message string) {
	if _, already := said.LoadOrStore(message, true); !already {
		fmt.Fprintf(text.NewOutbox(stderr), "heavy-lock: %s\n", text.Escape(message))
	}
}
