//go:build unix && !linux

package supervise

import (
	"os"
	"os/signal"
	"syscall"
	"unsafe"
)

var newWatchdog = newShellWatchdog

func sigaction(sig syscall.Signal, set, old *action) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(old)))
}

// catchLater leaves sig its default action until now is called.
func catchLater(c chan<- os.Signal, sig syscall.Signal) (now func()) {
	return func() { signal.Notify(c, sig) }
}

// dieWithParent has no counterpart on macOS, where the watchdog acts alone.
func dieWithParent(*syscall.SysProcAttr) {}
