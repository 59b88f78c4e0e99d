//go:build unix

package supervise

import (
	"os/signal"
	"syscall"
)

// os/signal can neither tell that a job-control signal came to us ignored, nor
// give one its default action back. So these two ask the kernel.

// An action has room for any system's struct sigaction, which starts with the
// handler. The zero value is the default action.
type action [8]uintptr

func ignored(sig syscall.Signal) bool {
	const sigIgn = 1
	var current action
	sigaction(sig, nil, &current)
	return current[0] == sigIgn
}

func restoreDefault(sig syscall.Signal) {
	signal.Ignore(sig) // so that a later signal.Notify installs Go's handler again
	sigaction(sig, &action{}, nil)
}
