//go:build unix && !linux

package proc

import (
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

func exists(pid int) bool {
	return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}

func namespace() int64 { return 0 }

func exitDescriptor(pid int) (int, error) {
	queue, err := unix.Kqueue() // no child inherits one
	if err != nil {
		return 0, err
	}
	exit := unix.Kevent_t{Fflags: unix.NOTE_EXIT}
	unix.SetKevent(&exit, pid, unix.EVFILT_PROC, unix.EV_ADD)
	if _, err := unix.Kevent(queue, []unix.Kevent_t{exit}, nil, nil); err != nil {
		return 0, errors.Join(err, unix.Close(queue))
	}
	return queue, nil
}
