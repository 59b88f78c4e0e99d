package filelock

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// A lock on Windows blocks reads of its bytes, so ours lie far past the end.
const (
	lockByte = 1 << 62
	// Nobody can ask about a lock without taking it. So each owner also locks a
	// byte of its own in this range, and a question is a shared lock on all of
	// it: questions conflict with owners, but not with each other or with Try.
	announceStart  = lockByte + 1
	announceLength = 1 << 56
)

func lockRange(file *os.File, start, length uint64, shared bool) error {
	flags := uint32(windows.LOCKFILE_FAIL_IMMEDIATELY)
	if !shared {
		flags |= windows.LOCKFILE_EXCLUSIVE_LOCK
	}
	at := windows.Overlapped{Offset: uint32(start), OffsetHigh: uint32(start >> 32)}
	err := windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, uint32(length), uint32(length>>32), &at)
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return ErrHeld
	}
	return err
}

func unlockRange(file *os.File, start, length uint64) {
	at := windows.Overlapped{Offset: uint32(start), OffsetHigh: uint32(start >> 32)}
	_ = windows.UnlockFileEx(windows.Handle(file.Fd()), 0, uint32(length), uint32(length>>32), &at)
}

// ownByte returns a byte of the announcing range that no other open file uses.
func ownByte(file *os.File) uint64 {
	return announceStart + uint64(os.Getpid())<<24 + uint64(file.Fd())&(1<<24-1)
}

func try(file *os.File, shared bool) error {
	if shared { // locks stack here, and do not convert
		unlockRange(file, lockByte, 1)
	}
	return lockRange(file, lockByte, 1, shared)
}

func announce(file *os.File, _ bool) {
	unlockRange(file, ownByte(file), 1)
	for began := time.Now(); errors.Is(lockRange(file, ownByte(file), 1, false), ErrHeld) && time.Since(began) < 5*time.Second; {
		time.Sleep(time.Millisecond) // somebody is asking
	}
}

func unlock(file *os.File) {
	unlockRange(file, ownByte(file), 1)
	unlockRange(file, lockByte, 1)
}

func query(file *os.File) State {
	switch err := lockRange(file, announceStart, announceLength, true); {
	case errors.Is(err, ErrHeld):
		return Held
	case err != nil:
		return Unknown
	}
	unlockRange(file, announceStart, announceLength)
	return Free
}
