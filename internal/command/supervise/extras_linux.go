//go:build !portable

package supervise

import (
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

var uncatchable []syscall.Signal

// catchLater leaves sig its default action until now is called. It gets the
// slow signal.Notify over with, and sets Go's handler aside in the meantime.
func catchLater(c chan<- os.Signal, sig syscall.Signal) (now func()) {
	signal.Notify(c, sig)
	var handler action
	sigaction(sig, &action{}, &handler)
	return func() { sigaction(sig, &handler, nil) }
}

// dieWithParent covers the moment before the watchdog knows the command's group.
func dieWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }

func becomeSubreaper() bool { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil }

// waitTarget is every child, since orphans come to a subreaper or to pid 1, and stay
// as zombies unless it collects them. Nothing else in this process may rely on a
// child's exit status.
func waitTarget(int) int { return -1 }
