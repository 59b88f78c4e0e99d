package holding

import (
	"errors"
	"os/exec"
	"syscall"
)

// ExitCode returns the code by which the history remembers work that ended with
// err: 0 for no error, the code that an error from os/exec or Mage carries, or
// else 1.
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
