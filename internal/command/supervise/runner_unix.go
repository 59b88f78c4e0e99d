//go:build unix

package supervise

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// terminating lists the signals that end a wait, and that go to the command
// once it runs. Go would drop those of the second line, or answer with a dump.
var terminating = []syscall.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGTERM,
	syscall.SIGABRT, syscall.SIGXCPU, syscall.SIGVTALRM, syscall.SIGILL, syscall.SIGTRAP, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGSEGV, syscall.SIGSYS,
}

// A Runner owns this process's signals and terminal.
type Runner struct {
	signals     chan os.Signal
	catchCtrlZ  func() // not before Run: Ctrl-Z must simply stop a waiter
	terminal    terminal
	orphans     proctree.Scope // how the orphans that we adopt are known
	leaveGroup  func() bool
	watchdog    watchdog
	watchdogErr error
}

// NewRunner starts catching signals, and does what it can ahead of Run, where
// the time would be added to a hand-off.
func NewRunner() *Runner {
	r := &Runner{signals: make(chan os.Signal, 64), catchCtrlZ: func() {}, terminal: openTerminal()}
	r.leaveGroup = func() bool { return false }
	r.catch(terminating...)
	for _, sig := range uncatchable {
		restoreDefault(sig)
	}
	if !ignored(syscall.SIGTSTP) {
		r.catchCtrlZ = catchLater(r.signals, syscall.SIGTSTP)
	}
	// Each signal takes a while to set up, and only Run needs these two.
	go r.catch(syscall.SIGCONT, syscall.SIGWINCH)
	r.watchdog, r.watchdogErr = newWatchdog()
	return r
}

// catch skips what came to us ignored, as under nohup: it must reach the
// command ignored.
func (r *Runner) catch(signals ...syscall.Signal) {
	for _, sig := range signals {
		if !ignored(sig) {
			signal.Notify(r.signals, sig)
		}
	}
}

// Waiting returns a context that a terminating signal cancels, until end.
func (r *Runner) Waiting() (ctx context.Context, end func() (Result, bool)) {
	return waiting(r.signals)
}

// AdoptOrphans keeps the command's orphans below this process, where the system can,
// so that they stay in its tree. mark is as in proctree.Scope: a shell that replaced
// itself with this program has left us its other children, and their orphans come too.
func (r *Runner) AdoptOrphans(mark string) {
	r.orphans = proctree.Scope{Adopted: becomeSubreaper(), Mark: mark}
}

// LeaveGroupIf keeps Run from ending or awaiting what is left of the command's group, if
// isBeingEnded says that somebody else is ending the command, and knows better whom to spare.
func (r *Runner) LeaveGroupIf(isBeingEnded func() bool) { r.leaveGroup = isBeingEnded }

// Run starts the command and returns when it has ended. What it leaves running is
// waited for after a TERM or a HUP, and ended if its first process was killed or
// crashed. After any other end it is left alone.
func (r *Runner) Run(argv []string, watch proctree.Watch) (Result, error) {
	if r.watchdogErr != nil {
		return Result{}, r.watchdogErr
	}
	r.catchCtrlZ()
	defer r.watchdog.dismiss()
	j := &job{signals: r.signals, terminal: r.terminal, leaveGroup: r.leaveGroup, wantsTerminal: r.terminal.lendAtOnce()}
	ended, err := watch(func() (proctree.Scope, error) { return r.start(j, argv) })
	if err != nil {
		return Result{}, err
	}
	defer ended()
	signal.Notify(r.signals, syscall.SIGCONT, syscall.SIGWINCH) // instant, if NewRunner's catch is done
	return j.supervise(), nil
}

// start sets j.pid, and says where the command's processes are.
func (r *Runner) start(j *job, argv []string) (scope proctree.Scope, err error) {
	if j.wantsTerminal {
		j.saveModes()
	}
	j.pid, err = start(argv, j.terminal, j.wantsTerminal)
	if err != nil {
		if j.wantsTerminal {
			j.terminal.give(syscall.Getpgrp()) // the child took it before its exec failed
		}
		return scope, err
	}
	r.watchdog.watch(j.pid)
	scope = r.orphans
	scope.Root = j.pid
	scope.Group = j.pid
	return scope, nil
}

// Exit ends this process as the command ended.
func (r *Runner) Exit(result Result) {
	// A shell's loop stops on Ctrl-C only if its child dies of the signal.
	if result.Signal == syscall.SIGINT && r.terminal.exists() && !ignored(syscall.SIGINT) {
		restoreDefault(syscall.SIGINT)
		_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
		time.Sleep(time.Second) // delivery may go to another thread
	}
	os.Exit(result.Code)
}
