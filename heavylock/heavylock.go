// Package heavylock is one lock per machine for heavy work, so that builds,
// type checks and test suites from every repository run one at a time.
//
// [Run] holds the lock around a command, [Do] around a function, and
// [Acquire] until [Hold.Release].
// Runs are served in the order they arrive. A child process joins its parent's
// hold through [Hold.Env], and a nested call through the context. When the
// variable CI is not empty, every call succeeds at once and takes no lock.
//
// Every call obeys the user's settings file and variables, which docs/reference.md
// describes. With more than one slot, runs that fit in memory have the lock together.
// With the guard on, a command that [Run] started is ended before memory runs out.
//
// The lock file is shared with implementations in other languages, as
// docs/protocol.md describes.
//
// The package never handles a signal, changes the environment or exits.
package heavylock

import (
	"cmp"
	"context"
	"os/exec"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/internal/acquire"
	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// Run starts cmd once it holds the lock, and waits for it. The command can join
// the hold, and never outlives it: if this process is killed or exits, or if
// cmd is killed outright, everything that cmd has started gets TERM, and KILL five
// seconds later. The lock stays taken until then.
//
// ctx ends only the wait, for the lock or for a turn among the steps of a hold. It
// does not stop a command that runs: make cmd with [exec.CommandContext] for that.
//
// [Options.Command] defaults to cmd's arguments, and the history knows the command
// by cmd.Dir. An error from cmd is returned as it is. If the guard ended cmd, the
// error matches [ErrOutOfMemory]. Any other is an [*Error].
func Run(ctx context.Context, opts Options, cmd *exec.Cmd) error {
	if cmd.Process != nil {
		return cmd.Run() // which refuses a command that has been started before
	}
	opts.Command = cmp.Or(opts.Command, strings.Join(cmd.Args, " "))
	req := opts.newRequest(request.OneCommand)
	req.Argv = cmd.Args
	req.Dir = cmd.Dir
	return do(ctx, req, func(ctx context.Context) error {
		hold, _ := FromContext(ctx)
		cmd.Env = append(cmd.Environ(), hold.Env()...)
		return hold.handle().RunCommand(cmd, proctree.Unwatched)
	})
}

// Do runs fn while it holds the lock, with a context that carries the hold.
// It releases the lock when fn returns, panics or calls runtime.Goexit.
//
// Work inside fn must be told of the hold, or it waits for it for ever. Give fn's context to
// nested calls such as [Run]. A child process that fn starts by other means needs
// [Hold.Env], which [FromContext] leads to, if it takes the lock itself.
//
// An error from fn is returned as it is. Any other is an [*Error].
func Do(ctx context.Context, opts Options, fn func(context.Context) error) error {
	return do(ctx, opts.newRequest(request.WholeProgram), fn)
}

func do(ctx context.Context, req request.Request, fn func(context.Context) error) (err error) {
	handle, err := acquire.Acquire(ctx, req)
	if err != nil {
		return publicError(err)
	}
	hold := (*Hold)(handle)
	code := 1 // if fn panics
	defer func() {
		hold.handle().SetExitCode(code)
		if releaseErr := hold.Release(); err == nil {
			err = releaseErr
		}
	}()
	err = fn(NewContext(ctx, hold))
	code = holding.ExitCode(err)
	return err
}

// Acquire waits its turn and takes the lock. The caller must release the hold.
//
// It returns at once when it can join a hold: one that ctx carries, or the one
// that HEAVY_PROCESS_LOCK_ID names. Goroutines that share no hold take turns as
// processes do. So a later call of your own, such as [Run], waits for this hold for ever
// unless it gets a context from [NewContext]. A child process needs [Hold.Env].
//
// Cancelling ctx ends a wait, with an [*Error] that matches ctx.Err(), and a
// ctx that is already done takes nothing. It never ends a hold.
func Acquire(ctx context.Context, opts Options) (*Hold, error) {
	handle, err := acquire.Acquire(ctx, opts.newRequest(request.WholeProgram))
	return (*Hold)(handle), publicError(err)
}

// TryAcquire is [Acquire] without the wait. It returns a [*BusyError] when the
// lock is held or others are in line for it.
func TryAcquire(ctx context.Context, opts Options) (*Hold, error) {
	req := opts.newRequest(request.WholeProgram)
	req.Timeout = new(time.Duration)
	handle, err := acquire.Acquire(ctx, req)
	return (*Hold)(handle), publicError(err)
}
