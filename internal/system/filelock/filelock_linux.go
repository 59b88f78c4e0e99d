package filelock

import (
	"os"

	"golang.org/x/sys/unix"
)

// Linux cannot be asked about a flock, short of taking it. So its owner
// adds a record lock, which can be, and which ends with the open file too.

const queryLock = unix.F_OFD_GETLK

func announce(file *os.File, shared bool) {
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	if shared {
		lock.Type = unix.F_RDLCK
	}
	_ = unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &lock)
}

func retract(file *os.File) {
	_ = unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK})
}
