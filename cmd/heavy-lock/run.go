package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/child"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/tenure"
	"github.com/heavylock/heavy-lock/internal/text"
)

// runLocked runs a command under the lock, and exits as it did.
func runLocked(req request) {
	// A run does one thing at a time, and waking a second thread only slows a
	// hand-off. The switch costs more than that saves on a run that is over at once.
	time.AfterFunc(15*time.Millisecond, func() { runtime.GOMAXPROCS(1) })
	runner := child.NewRunner()
	result := run(runner, req)
	stderr.Flush(lastWords)
	runner.Exit(result)
}

// run returns with the lock released.
func run(runner *child.Runner, req request) child.Result {
	ctx, endWait := runner.Waiting()
	hold, err := acquire(ctx, req)
	if err == nil {
		defer release(hold)
	}
	if result, signalled := endWait(); signalled {
		say("signal %d (%v) ended the wait; the command did not run", int(result.Signal), result.Signal)
		return result
	}
	if busy := (*heavylock.BusyError)(nil); errors.As(err, &busy) {
		complain(fmt.Errorf("%s: %w", req.givingUp(), err))
		return child.Result{Code: exitBusy}
	}
	if err != nil {
		complain(err)
		return child.Result{Code: exitCode(err)}
	}
	held := tenure.Of(hold)
	held.WarnIfHung(func(warning string) { say("%s", warning) })
	result := execute(runner, req, hold.Env())
	held.Saw(result.Peak)
	held.Exited(result.Code)
	return result
}

func execute(runner *child.Runner, req request, env []string) child.Result {
	for _, variable := range env {
		key, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(key, value) // fails only on a NUL, which no path that worked can have
	}
	_ = os.Unsetenv(settings.EnvFirst)
	result, err := runner.Run(req.command)
	if err != nil {
		complain(fmt.Errorf("cannot start `%s`: %w%s", text.Cut(req.command[0], 4<<10), err, startHint(req.command[0])))
		return child.Result{Code: exitCannotStart}
	}
	if result.Surprise {
		say("the command was ended by signal %d (%v)", int(result.Signal), result.Signal)
	}
	if result.Stragglers {
		say("part of the command still runs %v after it was told to end; releasing the lock", child.Linger)
	}
	return result
}

func acquire(ctx context.Context, req request) (*heavylock.Hold, error) {
	opts := heavylock.Options{Command: req.typed, Stderr: stderr, First: req.has("first"), Memory: req.memory, Alone: req.has("alone")}
	if !req.has("timeout") && !req.has("no-wait") {
		return heavylock.Acquire(ctx, opts)
	}
	limited, cancel := context.WithTimeout(ctx, req.timeout)
	defer cancel()
	hold, err := heavylock.Acquire(limited, opts)
	if errors.Is(err, context.DeadlineExceeded) {
		// A last try takes a free lock however short the limit was, and
		// otherwise names the holder.
		return heavylock.TryAcquire(ctx, opts)
	}
	return hold, err
}

// release reports a failure, but leaves the exit code to the command.
func release(hold *heavylock.Hold) {
	if err := hold.Release(); err != nil {
		complain(err)
	}
}

// startHint recognises shell syntax given as a program's name.
func startHint(name string) string {
	switch {
	case strings.ContainsAny(name, " \t\n&|;<>$*`"):
		return "; to use shell syntax, write: heavy-lock -- sh -c 'a && b'"
	case strings.Contains(name, "="):
		return "; to set a variable, write: heavy-lock -- env NAME=value command"
	}
	return ""
}
