// Package magehelpers runs Mage targets under the machine's lock for heavy
// work. For single commands, see the package sh below it.
//
// A Mage process has one hold, which these functions and sh's ...Locked ones
// share however they nest. Inside it, the commands of [Run] and of the
// ...Locked functions work one at a time, even from parallel dependencies. Steps in
// [Configure], or in the user's settings, lets more of them work at once.
//
// While [Do], [Hold] or a form of [Deps] holds the lock, the hold's variables are in the
// process's environment, so every child joins it. Ctrl-C ends any wait.
package magehelpers

import (
	"context"
	"fmt"
	"os"
	"os/exec"

	"github.com/magefile/mage/mg"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/acquire"
	"github.com/heavylock/heavy-lock/magehelpers/internal/hold"
)

// Do runs fn under the lock and returns its error as it is, so that Mage finds
// the exit code. fn's context carries the hold, for direct calls to heavylock.
// Cancelling ctx ends this caller's wait, and no other's.
func Do(ctx context.Context, fn func(context.Context) error) error {
	return hold.Do(ctx, func(handle *acquire.Handle) error {
		return fn(acquire.NewContext(ctx, handle))
	})
}

// Run is [heavylock.Run] in this process's hold: it starts cmd once the process has the lock
// and the command has its turn, and waits for it. It returns cmd's error as it is.
//
// Cancelling ctx ends this caller's wait, and no other's. It does not stop a command
// that runs: make cmd with [exec.CommandContext] for that.
func Run(ctx context.Context, cmd *exec.Cmd) error {
	if cmd.Process != nil {
		return cmd.Run() // which refuses a command that has been started before
	}
	return hold.DoCommand(ctx, cmd.Args, func(step hold.Step) error {
		cmd.Env = append(cmd.Environ(), step.Env()...)
		return step.Run(cmd)
	})
}

// Hold takes the lock for the rest of a target:
//
//	defer magehelpers.Hold()()
//
// It fails by panicking, as [mg.Deps] does. Mage shows a dependency's panic to
// its first dependant only, so use [Do] in one that several targets share.
//
// It cannot see what the target returns, so the history never learns the target's
// need from it. Use [Do] where holds are shared.
func Hold() (release func()) {
	user, err := hold.Enter(context.Background())
	if err != nil {
		panic(err)
	}
	return func() {
		if err := user.Leave(nil); err != nil {
			fmt.Fprintln(os.Stderr, err) // a panic would replace the target's own result
		}
	}
}

// Deps is [mg.Deps] under the lock.
func Deps(fns ...any) { CtxDeps(context.Background(), fns...) }

// SerialDeps is [mg.SerialDeps] under the lock, held once for all of fns.
func SerialDeps(fns ...any) { SerialCtxDeps(context.Background(), fns...) }

// CtxDeps is [mg.CtxDeps] under the lock. Cancelling ctx ends the wait.
func CtxDeps(ctx context.Context, fns ...any) { locked(ctx, mg.CtxDeps, fns) }

// SerialCtxDeps is [mg.SerialCtxDeps] under the lock, held once for all of
// fns. Cancelling ctx ends the wait.
func SerialCtxDeps(ctx context.Context, fns ...any) { locked(ctx, mg.SerialCtxDeps, fns) }

// locked hands fns to Mage untouched: Mage runs a target once by its name,
// which a wrapper would change.
func locked(ctx context.Context, deps func(context.Context, ...any), fns []any) {
	err := Do(ctx, func(ctx context.Context) error {
		deps(ctx, fns...)
		return nil
	})
	if err != nil {
		panic(err)
	}
}

// Configure sets the options for this package and sh, from the next hold on. Steps
// applies sooner: to every locked command that starts after the call.
// By default, waiters see the mage command line.
func Configure(opts heavylock.Options) { hold.Configure(opts) }
