//go:build unix

package filelock

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func try(file *os.File) error {
	err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return ErrHeld
	}
	return err
}

func unlock(file *os.File) {
	hide(file)
	_ = unix.Flock(int(file.Fd()), unix.LOCK_UN)
}

func shown(file *os.File) bool {
	query := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(file.Fd(), queryLock, &query) == nil && query.Type != unix.F_UNLCK
}
