package supervise

import (
	"os"
	"os/signal"
	"syscall"
	"unsafe"
)

var uncatchable []syscall.Signal

func sigaction(sig syscall.Signal, set, old *action) {
	const maskBytes = 8
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(sig),
		uintptr(unsafe.Pointer(set)), uintptr(unsafe.Pointer(old)), maskBytes, 0, 0)
}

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
