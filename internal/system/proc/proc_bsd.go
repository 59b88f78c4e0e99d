//go:build unix && !linux

package proc

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func exists(pid int) bool {
	return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}

func namespace() int64 { return 0 }

// watch calls end when the process ends, or on cancel. Go's poller does not take a
// kqueue, so a goroutine blocks in kevent, and closing a pipe wakes it to cancel.
func watch(pid int, end func()) (cancel func(), err error) {
	queue, err := unix.Kqueue() // no child inherits one
	if err != nil {
		return nil, err
	}
	cancelled, canceller, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, unix.Close(queue))
	}
	events := []unix.Kevent_t{{Fflags: unix.NOTE_EXIT}, {}}
	unix.SetKevent(&events[0], pid, unix.EVFILT_PROC, unix.EV_ADD)
	unix.SetKevent(&events[1], int(cancelled.Fd()), unix.EVFILT_READ, unix.EV_ADD)
	if _, err := unix.Kevent(queue, events, nil, nil); err != nil {
		return nil, errors.Join(err, unix.Close(queue), cancelled.Close(), canceller.Close())
	}
	go func() {
		defer end()
		for {
			if _, err := unix.Kevent(queue, nil, events, nil); !errors.Is(err, unix.EINTR) {
				break
			}
		}
		_ = unix.Close(queue)
		_ = cancelled.Close()
	}()
	return func() { _ = canceller.Close() }, nil
}
