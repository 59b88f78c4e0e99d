// Package acquire takes one run from its arrival to the lock. It is the API that
// the command and the Mage helpers use, and that the package heavylock wraps.
//
// [Acquire] first looks for a reason not to queue: a hold that the caller can join
// (join.go), or CI. Otherwise a [Run] looks at the lock, asks the schedule whether it
// may try, and sleeps in the line until it may. Either way the caller gets a [Handle].
// If the caller is a step, it then waits for its turn inside that hold (step.go).
//
// "Rule N" refers to docs/protocol.md.
package acquire

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/internal/explain"
	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/settings"
)

// Acquire returns a handle on the lock, which the caller must release. It waits
// until it is the caller's turn, or ctx ends. Every error is an *Error, which wraps
// an *explain.Busy if the request's timeout has passed.
func Acquire(ctx context.Context, req request.Request) (*Handle, error) {
	// A caller with a path or variables of its own does not go by those of the processes above.
	tracesAncestors := req.Path == "" && req.Getenv == nil
	req.Options = req.WithDefaults()
	if req.Caller == request.Shim {
		// Agents set CI to turn off a watch mode. A shim is on PATH only because this machine's user put it there.
		req.Getenv = settings.WithoutCI(req.Getenv)
	}
	for {
		handle, err := joinOrTake(ctx, req, tracesAncestors)
		if err != nil {
			return nil, err
		}
		err = handle.begin(ctx, req)
		if err == nil {
			return handle, nil
		}
		releaseErr := handle.Release()
		if !errors.Is(err, errOuterRunLeft) {
			return nil, takeError(handle.target.path, errors.Join(releaseErr, err))
		}
		// With nothing around it any more, the request starts over as an ordinary run.
	}
}

// joinOrTake returns a handle that has not begun.
func joinOrTake(ctx context.Context, req request.Request, tracesAncestors bool) (*Handle, error) {
	// A request that joins a hold in ctx, or runs under CI, needs no path. So a bad
	// one is reported only after those.
	path, pathErr := req.LockPath()
	if err := ctx.Err(); err != nil {
		return nil, &Error{Op: OpWait, Path: path, Err: err}
	}
	if handle := joinFromContext(ctx, req.Path != "", path); handle != nil {
		return handle, nil
	}
	if ci := req.Getenv(settings.EnvCI); ci != "" { // rule 8
		if ci == "0" || strings.EqualFold(ci, "false") { // which was meant as the opposite
			explain.WarnOnce(req.Stderr, "CI="+ci+" skips the lock, as any value does; unset CI to use it")
		}
		return newHandle(&target{}), nil
	}
	if pathErr != nil {
		return nil, &Error{Op: OpLocate, Path: path, Err: pathErr}
	}
	if handle := joinOuterRun(req, path, tracesAncestors); handle != nil { // rule 7
		return handle, nil
	}

	hold, err := take(ctx, req, path)
	if err != nil {
		return nil, takeError(path, err)
	}
	return newHandle(&target{
		id:        hold.ID(),
		path:      path,
		shared:    hold.Shared(),
		address:   hold.Address(),
		hold:      hold,
		hideFirst: req.Getenv(settings.EnvFirst) != "",
	}), nil
}

// take reads the settings, and gets the lock at path, waiting for as long as they allow.
func take(ctx context.Context, req request.Request, path string) (*holding.Hold, error) {
	req, err := req.Resolve(path)
	if err != nil {
		return nil, err
	}
	timeout := req.Settings.Timeout
	if timeout == nil {
		return NewRun(req).Wait(ctx)
	}
	if *timeout > 0 {
		hold, err := waitWithin(ctx, req, *timeout)
		if !errors.Is(err, context.DeadlineExceeded) {
			return hold, err
		}
		req.ID = record.NewID()
	}
	// A last try takes a lock that has just come free, and otherwise names the holder.
	hold, err := NewRun(req).Try(ctx)
	var busy *explain.Busy
	if errors.As(err, &busy) {
		busy.Waited = *timeout
	}
	return hold, err
}

func waitWithin(ctx context.Context, req request.Request, limit time.Duration) (*holding.Hold, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return NewRun(req).Wait(ctx)
}
