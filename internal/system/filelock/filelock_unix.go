//go:build unix

package filelock

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func try(file *os.File, shared bool) error {
	kind := unix.LOCK_EX
	if shared {
		kind = unix.LOCK_SH
	}
	err := unix.Flock(int(file.Fd()), kind|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return ErrHeld
	}
	return err
}

func unlock(file *os.File) {
	retract(file)
	_ = unix.Flock(int(file.Fd()), unix.LOCK_UN)
}

func query(file *os.File) State {
	conflict := unix.Flock_t{Type: unix.F_WRLCK}
	err := unix.FcntlFlock(file.Fd(), queryLock, &conflict)
	switch {
	case err != nil:
		return Unknown
	case conflict.Type == unix.F_UNLCK:
		return Free
	}
	return Held
}
