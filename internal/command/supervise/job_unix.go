//go:build unix

package supervise

import (
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heavylock/heavy-lock/internal/system/proc"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

const (
	// tick paces the waits that no event ends.
	tick = 100 * time.Millisecond
	// orphanTicks is how long a stop may fail to take effect before our group
	// is taken for one that no shell controls.
	orphanTicks = 5
)

// askingToEnd are the signals that mean the same to every program.
var askingToEnd = []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM}

// A job is the running command, to which we are what a shell is to its jobs. Only
// the goroutine that calls supervise uses it.
type job struct {
	pid        int // also its process group
	signals    chan os.Signal
	terminal   terminal
	leaveGroup func() bool // see Runner.LeaveGroupIf

	modes         *unix.Termios    // the terminal's, before the command first had it
	wantsTerminal bool             // it gets the terminal whenever we have it
	forwarded     []syscall.Signal // the terminating signals that came through us
	retry         <-chan time.Time // when to let it try the terminal again
	goneOwner     int              // the ended group that we last waited for to lose the terminal
}

// supervise is the one loop that owns every signal and the wait.
func (j *job) supervise() Result {
	changes := make(chan change)
	go reportChanges(j.pid, changes)
	for {
		select {
		case sig := <-j.signals:
			j.forward(sig.(syscall.Signal))
		case <-j.retry:
			j.resume()
		case c := <-changes:
			if c.status.Exited() || c.status.Signaled() {
				return j.finish(c)
			}
			j.handleStop(c.status.StopSignal())
		}
	}
}

// A change is a stop or the end of the command's first process.
type change struct {
	status syscall.WaitStatus
	usage  syscall.Rusage
}

// reportChanges does all the waiting for children, since a second wait4 could take
// the command's status. It collects the others in silence, until there is none.
func reportChanges(command int, changes chan<- change) {
	target := waitTarget(command)
	for {
		var c change
		pid, err := syscall.Wait4(target, &c.status, syscall.WUNTRACED, &c.usage)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil && command == 0:
			return
		case err != nil:
			panic(os.NewSyscallError("wait4", err)) // nothing else here can collect the command
		case pid == command:
			changes <- c
			if c.status.Exited() || c.status.Signaled() {
				command = 0
			}
		}
	}
}

func (j *job) send(sig syscall.Signal) { _ = syscall.Kill(-j.pid, sig) }

// forward passes on a signal that came to us.
func (j *job) forward(sig syscall.Signal) {
	switch {
	case sig == syscall.SIGCONT:
		j.resume()
	case sig == syscall.SIGTSTP && j.isStopped():
		j.handleStop(sig) // it cannot stop a second time, so no report would come
	case slices.Contains(terminating, sig):
		j.forwarded = append(j.forwarded, sig)
		j.send(sig)
		j.send(syscall.SIGCONT) // a stopped command must see it too
	default:
		j.send(sig)
	}
}

func (j *job) isStopped() bool {
	state, _ := proc.Stat(j.pid)
	return state.Stopped
}

// resume continues the command, with the terminal if it wants that and we have it.
func (j *job) resume() {
	j.retry = nil
	if j.wantsTerminal && j.terminal.isOurs() {
		j.saveModes()
		j.terminal.give(j.pid)
	}
	j.send(syscall.SIGCONT)
}

// saveModes must be called while the terminal is ours, before the command gets it.
func (j *job) saveModes() {
	if j.modes == nil {
		j.modes, _ = unix.IoctlGetTermios(int(j.terminal), getModes)
	}
}

// takeTerminal takes the terminal back, and reports whether the command had it.
func (j *job) takeTerminal() bool {
	had := j.terminal.foreground() == j.pid
	if had {
		j.terminal.give(syscall.Getpgrp())
	}
	return had
}

// handleStop decides what follows when a signal has stopped the command: give it
// the terminal that it asked for, stop with it, or stay awake.
func (j *job) handleStop(sig syscall.Signal) {
	needsTerminal := sig == syscall.SIGTTIN || sig == syscall.SIGTTOU
	j.wantsTerminal = j.wantsTerminal || needsTerminal
	switch owner := j.terminal.foreground(); {
	case !j.terminal.exists():
		// No shell is there to resume us, so we stay awake.
	case needsTerminal && (owner == syscall.Getpgrp() || owner == j.pid):
		j.resume()
	case needsTerminal && startedByOurJob(owner):
		j.retry = time.After(tick) // stopping would take it from under that prompt
	case needsTerminal && proc.Gone(owner) && owner != j.goneOwner:
		j.retry = time.After(tick)
		j.goneOwner = owner // it is about to be taken back
	case needsTerminal || sig == syscall.SIGTSTP:
		j.takeTerminal()
		if resumed := j.suspend(sig); !resumed && needsTerminal {
			// The terminal will never be ours. This is what the kernel sends
			// to a stopped job that has lost its shell.
			j.send(syscall.SIGHUP)
		}
		j.resume()
	default:
		// Whoever sent SIGSTOP will resume the command alone, so we must not
		// stop. Meanwhile, Ctrl-C and Ctrl-Z have to reach someone awake.
		j.takeTerminal()
	}
}

// suspend stops our whole group, so that the shell above sees its job stop,
// and returns once we are resumed. It reports false if the kernel dropped the
// signal, as it does for a group that has no such shell.
func (j *job) suspend(sig syscall.Signal) bool {
	if ignored(sig) {
		return false
	}
	restoreDefault(sig)
	if sig == syscall.SIGTSTP {
		defer signal.Notify(j.signals, sig)
	}
	_ = syscall.Kill(0, sig)
	// Ticks are counted because a deadline would pass while we are stopped.
	for ticks := 0; ticks < orphanTicks; {
		select {
		case <-time.After(tick):
			ticks++
		case s := <-j.signals:
			if s == syscall.SIGCONT {
				return true
			}
			if s != syscall.SIGTSTP {
				j.forward(s.(syscall.Signal))
			}
		}
	}
	return false
}

// finish follows the end of the command's first process, and deals with the rest of its group.
func (j *job) finish(end change) Result {
	result := j.describeEnd(end.status)
	result.Spent = proctree.SpentBy(&end.usage)
	result.CutShort = slices.ContainsFunc(j.forwarded, func(sig syscall.Signal) bool { return sig == result.Signal || slices.Contains(askingToEnd, sig) })
	switch {
	case j.leaveGroup():
	case result.Surprise && Crashed(result.Signal):
		result.Stragglers = !j.endGroup()
	case slices.Contains(j.forwarded, syscall.SIGTERM) || slices.Contains(j.forwarded, syscall.SIGHUP):
		// A shell dies of TERM at once, while its workers clean up.
		result.Stragglers = !j.awaitGroup(Linger)
	default:
		if err := syscall.Kill(-j.pid, 0); err == nil {
			result.Group = j.pid
		}
	}
	return result
}

// endGroup ends the workers of a command that has crashed, and reports whether they are gone.
func (j *job) endGroup() (gone bool) {
	if !proc.GroupLives(j.pid) {
		return true
	}
	j.send(syscall.SIGTERM)
	j.send(syscall.SIGCONT)
	if gone := j.awaitGroup(proctree.Grace); gone {
		return true
	}
	j.send(syscall.SIGKILL)
	return j.awaitGroup(Linger - proctree.Grace)
}

// describeEnd takes the terminal back from a command that has ended, and describes its end.
func (j *job) describeEnd(status syscall.WaitStatus) Result {
	hadTerminal := j.takeTerminal()
	if !status.Signaled() {
		return Result{Code: status.ExitStatus()}
	}
	// A shell does this for a job that a signal has killed, but sees us exit with a code.
	if j.modes != nil && j.terminal.isOurs() {
		_ = unix.IoctlSetTermios(int(j.terminal), setModes, j.modes)
	}
	// The keyboard signalled the command alone. Our caller, a script or make,
	// must hear it too.
	sig := status.Signal()
	if hadTerminal && (sig == syscall.SIGINT || sig == syscall.SIGQUIT) && !slices.Contains(j.forwarded, sig) {
		_ = syscall.Kill(0, sig)
		time.Sleep(tick) // so that a waiter in our group hears it before its turn comes
	}
	result := killedBy(sig)
	result.Surprise = sig != syscall.SIGINT && sig != syscall.SIGPIPE && !slices.Contains(j.forwarded, sig)
	return result
}

// awaitGroup waits until the command's group is empty, for at most limit, and reports
// whether it is. Meanwhile signals still reach the group.
func (j *job) awaitGroup(limit time.Duration) (gone bool) {
	for began := time.Now(); proc.GroupLives(j.pid); {
		if time.Since(began) >= limit {
			return false
		}
		select {
		case sig := <-j.signals:
			if slices.Contains(terminating, sig.(syscall.Signal)) {
				j.forward(sig.(syscall.Signal))
			}
		case <-time.After(min(time.Millisecond+time.Since(began)/4, tick)):
		}
	}
	return true
}
