// Package filelock takes and queries the kernel's locks on open files. A lock
// belongs to the open file, so two in one process exclude each other, and it
// ends when the process does. Nothing here blocks.
//
// Each system supplies try, show, unlock and shown.
package filelock

import (
	"errors"
	"os"
)

// ErrHeld means that another open file has the lock.
var ErrHeld = errors.New("the file is locked")

// Try locks file, or fails with ErrHeld.
func Try(file *os.File) error { return try(file, false) }

// TryShared is [Try] for a lock that others may have too. It can turn the
// caller's own lock into a shared one, though another may get in between.
func TryShared(file *os.File) error { return try(file, true) }

// Show lets [Shown] see the lock that the caller has on file.
func Show(file *os.File) { show(file, false) }

// ShowShared is [Show] for a shared lock.
func ShowShared(file *os.File) { show(file, true) }

// Unlock gives up the caller's lock, shown or not.
func Unlock(file *os.File) { unlock(file) }

// A Showing is what the kernel tells of a file's lock.
type Showing int

// A lock that its owner has not shown may look Free.
const (
	Unknown Showing = iota // the file system does not say
	Free
	Held
)

// Shown asks, without taking it, whether another open file has the lock.
func Shown(file *os.File) Showing { return shown(file) }

// Close unlocks file and closes it. Closing alone would not do: a child between
// fork and exec shares the open file.
func Close(file *os.File) {
	unlock(file)
	_ = file.Close()
}

// InPlace reports whether the path that file was opened by still names it.
// Whoever locks a file that others may unlink must ask this next.
func InPlace(file *os.File) bool { return IsAt(file, file.Name()) }

// IsAt reports whether path names an open file.
func IsAt(file *os.File, path string) bool {
	locked, lockedErr := file.Stat()
	named, namedErr := os.Lstat(path)
	return lockedErr == nil && namedErr == nil && os.SameFile(locked, named)
}
