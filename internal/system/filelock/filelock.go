// Package filelock takes and queries the kernel's locks on open files. A lock
// belongs to the open file, so two in one process exclude each other, and it
// ends when the process does. Nothing here blocks.
//
// Not every system can be asked about a lock without taking it. So an owner that
// wants to be seen announces its lock, and others query that.
//
// Each system supplies try, announce, unlock and query.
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

// Announce lets [Query] see the lock that the caller has on file.
func Announce(file *os.File) { announce(file, false) }

// AnnounceShared is [Announce] for a shared lock.
func AnnounceShared(file *os.File) { announce(file, true) }

// Unlock gives up the caller's lock, announced or not.
func Unlock(file *os.File) { unlock(file) }

// A State is what the kernel tells of a file's lock.
type State int

// A lock that its owner has not announced may look Free.
const (
	Unknown State = iota // the file system does not say
	Free
	Held
)

// Query asks, without taking it, whether another open file has the lock.
func Query(file *os.File) State { return query(file) }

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
