package supervise

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func sigaction(sig syscall.Signal, set, old *action) {
	const maskBytes = 8
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(sig),
		uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(old)), maskBytes, 0, 0)
}

// The requests that get and set a terminal's modes.
const (
	getModes = unix.TCGETS
	setModes = unix.TCSETS
)
