//go:build unix && !linux

package supervise

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func sigaction(sig syscall.Signal, set, old *action) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(old)))
}

// The requests that get and set a terminal's modes.
const (
	getModes = unix.TIOCGETA
	setModes = unix.TIOCSETA
)
