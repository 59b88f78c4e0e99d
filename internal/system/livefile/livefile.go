// Package livefile has files that count only while their owner keeps them locked. The
// kernel drops the lock when the owner dies, so others can tell a live owner from a dead
// one even where a sandbox hides its process. Anyone may remove such a file once it is dead.
package livefile

import (
	"errors"
	"io/fs"
	"os"

	"github.com/heavylock/heavy-lock/internal/system/filelock"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// Create makes a new file with some data, and locks it. It fails with filelock.ErrHeld if
// another process has taken the file for a dead one in the moment before it was locked.
func Create(path string, data []byte) (*os.File, error) {
	file, err := safefile.Write(path, data)
	if err != nil {
		return nil, err
	}
	if err := Claim(file); err != nil {
		_ = safefile.Remove(path)
		return nil, err
	}
	return file, nil
}

// Claim makes the caller the owner of an open file. If it cannot, it closes the file. It
// fails with filelock.ErrHeld if the file has a live owner, or has just been removed.
func Claim(file *os.File) error {
	err := filelock.Try(file)
	if err == nil && !filelock.InPlace(file) {
		err = filelock.ErrHeld
	}
	if err != nil {
		filelock.Close(file)
		return err
	}
	filelock.Announce(file)
	return nil
}

// Remove deletes a file that the caller owns, and closes it. A nil file is left alone.
func Remove(file *os.File) {
	if file == nil {
		return
	}
	if filelock.InPlace(file) {
		_ = safefile.Remove(file.Name())
	}
	filelock.Close(file)
}

// RemoveIfDead deletes the file at path unless it has a live owner, and reports whether
// the file is gone.
func RemoveIfDead(path string) (gone bool) {
	file, err := safefile.Open(path, os.O_RDONLY)
	if errors.Is(err, fs.ErrPermission) { // its owner died before it could set the mode
		return safefile.Remove(path) == nil
	}
	if err != nil {
		return safefile.Missing(err)
	}
	if err := Claim(file); err != nil {
		return false
	}
	Remove(file)
	return true
}

// Read returns the data in the file at path, and whether its owner lives.
func Read(path string) (data []byte, live bool) {
	file, err := safefile.Open(path, os.O_RDONLY)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	data, _ = safefile.ReadAll(file)
	return data, filelock.Query(file) == filelock.Held
}
