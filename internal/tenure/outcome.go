package tenure

import (
	"errors"
	"os/exec"
	"syscall"

	"github.com/heavylock/heavy-lock/internal/tether"
)

// A Handle is a *heavylock.Hold, which this package cannot name.
type Handle interface{ Release() error }

// Of returns the tenure behind a hold, or nil if another process took the lock.
// The package heavylock supplies it, so that the command and the Mage helpers
// can reach what users need not see.
var Of func(Handle) *Tenure

// Exited sets the exit code for the history. The last call counts.
func (t *Tenure) Exited(code int) {
	if t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.exitCode = &code
	}
}

// Saw counts what the kernel reported of a command that was waited for.
func (t *Tenure) Saw(peak int64) {
	if t != nil {
		t.meter.Saw(peak)
	}
}

// Run is cmd.Run for a command that belongs to the hold, and ends with it.
func (t *Tenure) Run(cmd *exec.Cmd) error {
	peak, err := tether.Run(cmd, t.Gate())
	t.Saw(peak)
	return err
}

// ExitCode returns 0 for no error, the code that an error from os/exec or Mage
// carries, or else 1.
func ExitCode(err error) int {
	var mage interface{ ExitStatus() int }
	var exit *exec.ExitError
	switch {
	case err == nil:
		return 0
	case errors.As(err, &mage) && mage.ExitStatus() > 0:
		return mage.ExitStatus()
	case !errors.As(err, &exit):
		return 1
	}
	if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return exit.ExitCode()
}
