// Command heavy-lock runs a command under the machine's lock for heavy work.
// See heavy-lock --help.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/child"
	"github.com/heavylock/heavy-lock/internal/text"
	"github.com/heavylock/heavy-lock/taskfile"
)

const (
	exitLock        = 1
	exitUsage       = 2
	exitBusy        = 75 // EX_TEMPFAIL
	exitCannotStart = 127
)

func main() {
	req, err := parse(os.Args[1:])
	if err != nil {
		complain(err)
		fmt.Fprint(stderr, "\n", usage)
		exit(exitUsage)
	}
	switch {
	case req.help:
		_, err = fmt.Print(usage)
	case req.version:
		_, err = fmt.Println("heavy-lock", version())
	case req.printTaskfile:
		_, err = fmt.Print(taskfile.YAML)
	case req.status:
		err = printStatus(os.Stdout, req.json)
	default:
		runner := child.NewRunner()
		result := run(runner, req)
		stderr.Flush(lastWords)
		runner.Exit(result)
	}
	if err != nil {
		complain(err)
		exit(exitLock)
	}
}

func exit(code int) {
	stderr.Flush(lastWords)
	os.Exit(code)
}

// run returns with the lock released.
func run(runner *child.Runner, req request) child.Result {
	ctx, endWait := runner.Waiting()
	hold, err := acquire(ctx, req)
	if err == nil {
		defer release(hold)
	}
	if result, signalled := endWait(); signalled {
		return result
	}
	if busy := (*heavylock.BusyError)(nil); errors.As(err, &busy) {
		complain(fmt.Errorf("%s: %w", req.givingUp(), err))
		return child.Result{Code: exitBusy}
	}
	if err != nil {
		complain(err)
		return child.Result{Code: exitLock}
	}
	for _, variable := range hold.Env() {
		key, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(key, value) // fails only on a NUL, which no path that worked can have
	}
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
	opts := heavylock.Options{Command: strings.Join(req.command, " "), Stderr: stderr}
	if !req.limited {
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

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
