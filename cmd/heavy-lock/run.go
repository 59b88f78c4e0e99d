package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/internal/acquire"
	"github.com/heavylock/heavy-lock/internal/command/supervise"
	"github.com/heavylock/heavy-lock/internal/explain"
	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
	"github.com/heavylock/heavy-lock/internal/system/variables"
	"github.com/heavylock/heavy-lock/internal/text"
)

// runLocked runs a command under the lock, and exits as it did.
func runLocked(inv invocation) {
	// A run does one thing at a time, and waking a second thread only slows it.
	runtime.GOMAXPROCS(1)
	// It keeps next to nothing, and hundreds may wait: collect at 1 MiB, not at 4. A
	// run that is over at once is spared the collections.
	time.AfterFunc(15*time.Millisecond, func() { debug.SetGCPercent(25) })
	runner := supervise.NewRunner()
	result := run(runner, inv)
	reportLeftovers(result.Group)
	stderr.Flush(lastWords)
	runner.Exit(result)
}

// run takes the lock and runs the command. It returns with the lock released.
func run(runner *supervise.Runner, inv invocation) supervise.Result {
	ctx, endWait := runner.Waiting()
	handle, err := takeLock(ctx, inv)
	if err == nil {
		defer release(handle)
	}
	if result, signalled := endWait(); signalled {
		say("signal %d (%v) ended the wait; the command did not run", int(result.Signal), result.Signal)
		return result
	}
	var busy *explain.Busy
	if errors.As(err, &busy) {
		say("%s: %v; %s", givingUp(busy.Waited), busy, whatNext(busy))
		return supervise.Result{Code: exitBusy}
	}
	if err != nil {
		complain(err)
		return supervise.Result{Code: exitCode(err)}
	}

	hold := handle.Hold()
	if hold == nil { // it has joined a hold, or CI is set
		result := execute(runner, inv, handle.Env(), proctree.Unwatched)
		result.Group = 0 // what it leaves is the outer run's to report
		explainEnd(result)
		return result
	}
	hold.WarnIfHung()
	runner.AdoptOrphans(handle.Mark())
	command := hold.NewCommand()
	runner.LeaveGroupIf(command.IsBeingEnded)
	result := execute(runner, inv, handle.Env(), command.Watch)
	hold.AddSpent(result.Spent)
	if result.CutShort {
		hold.SetCutShort()
	}
	if err := command.OutOfMemory(); err != nil {
		complain(err)
		result = supervise.Result{Code: holding.ExitOutOfMemory}
	}
	explainEnd(result)
	hold.SetExitCode(result.Code)
	return result
}

// explainEnd says what a user could not tell from the exit code.
func explainEnd(result supervise.Result) {
	if result.Surprise {
		say("the command was ended by signal %d (%v)", int(result.Signal), result.Signal)
	}
	if result.Stragglers {
		say("part of the command still runs %v after it was told to end; releasing the lock", supervise.Linger)
	}
}

// reportLeftovers names what a command has left running in its group, if that is heavy
// and now runs with the lock free. It comes after the release, which it must not delay.
func reportLeftovers(group int) {
	const heavy = 100 << 20
	if group == 0 {
		return
	}
	tree := proctree.New(proctree.Scope{Group: group})
	if bytes := new(proctree.Meter).Sample(tree).Bytes; bytes > heavy {
		pids := strings.Trim(fmt.Sprint(tree.PIDs()), "[]")
		say("the command left processes that use %s, and that run on without the lock: pid %s", text.Size(bytes), pids)
	}
}

// whatNext is in the line itself, since a pipe or a git hook loses the exit code.
func whatNext(busy *explain.Busy) string {
	if busy.KeptPlace {
		return "the command did not run; run it again within two minutes, and it keeps its place"
	}
	return "the command did not run"
}

func givingUp(timeout time.Duration) string {
	if timeout == 0 {
		return "not waiting"
	}
	return "gave up after " + timeout.String()
}

// execute runs the command with the "key=value" variables in env.
func execute(runner *supervise.Runner, inv invocation, env []string, watch proctree.Watch) supervise.Result {
	variables.Set(env)
	_ = os.Unsetenv(settings.EnvFirst)
	result, err := runner.Run(inv.command, watch)
	if err != nil {
		complain(fmt.Errorf("cannot start `%s`: %w%s", text.Cut(text.MaskArgs(inv.command[:1]), 4<<10), err, startHint(inv.command[0])))
		return supervise.Result{Code: exitCannotStart}
	}
	return result
}

// takeLock waits for the lock, for as long as the flags and the settings allow.
func takeLock(ctx context.Context, inv invocation) (*acquire.Handle, error) {
	req := request.Request{
		Options: request.Options{
			Command: strings.Join(inv.typed, " "),
			Stderr:  stderr,
			First:   inv.has("first"),
			Memory:  inv.memory,
			Alone:   inv.has("alone"),
			Steps:   inv.steps,
		},
		Caller: inv.caller,
		Work:   request.OneCommand,
		Argv:   inv.typed,
	}
	if inv.has("timeout") || inv.has("no-wait") {
		req.Timeout = &inv.timeout
	}
	return acquire.Acquire(ctx, req)
}

// release reports a failure, but leaves the exit code to the command.
func release(handle *acquire.Handle) {
	if err := handle.Release(); err != nil {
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
