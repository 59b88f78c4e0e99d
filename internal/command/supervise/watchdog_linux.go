//go:build !portable

package supervise

import "golang.org/x/sys/unix"

// A pipeWatchdog has the kernel do the killing, which needs no process and cannot
// hit a later group of the same number. It is a pipe whose two ends we keep,
// each set to send SIGKILL to the group when the other closes.
type pipeWatchdog [2]int

func newWatchdog() (watchdog, error) {
	var g pipeWatchdog
	if err := unix.Pipe2(g[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	g.set(unix.F_SETSIG, int(unix.SIGKILL))
	g.set(unix.F_SETFL, unix.O_ASYNC)
	return g, nil
}

func (g pipeWatchdog) watch(group int) { g.set(unix.F_SETOWN, -group) }

func (g pipeWatchdog) dismiss() { g.set(unix.F_SETOWN, 0) }

func (g pipeWatchdog) set(command, value int) {
	for _, end := range g {
		_, _ = unix.FcntlInt(uintptr(end), command, value)
	}
}
