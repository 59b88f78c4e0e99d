//go:build unix && (!linux || portable)

package supervise

import (
	"os"
	"os/signal"
	"syscall"
)

var newWatchdog = newShellWatchdog

// uncatchable lists the signals that cannot be passed on. macOS reports these as
// faults even when kill sent them, so Go's handler would crash with a dump. With
// their default action they end us as KILL does, and the watchdog ends the command.
// Ignoring them is no way out: a real fault would then repeat for ever, with the lock held.
var uncatchable = []syscall.Signal{syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGILL}

// catchLater leaves sig its default action until now is called.
func catchLater(c chan<- os.Signal, sig syscall.Signal) (now func()) {
	return func() { signal.Notify(c, sig) }
}

// dieWithParent has no counterpart on macOS, where the watchdog acts alone.
func dieWithParent(*syscall.SysProcAttr) {}

// Here orphans go to pid 1, and the command's group finds them.

func becomeSubreaper() bool      { return false }
func waitTarget(command int) int { return command }
