// Package safefile reads and writes small files in folders that other processes
// and other users change at the same time. It never follows a symlink at the
// file's own name, never blocks on a pipe, and never reads without a limit, so
// whatever else may be at a path comes to no harm.
//
// Each system supplies openFile, openFolder, remove, rename, keepOpen,
// inheritOwner, Append and Writable.
package safefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/heavylock/heavy-lock/internal/system/filelock"
)

// MaxSize bounds what is read, and so what may be deleted as stale: a larger
// file is somebody's data.
const MaxSize = 16 << 20

// mode is set whatever the umask, or one run under sudo would leave a
// record that the user's own runs cannot judge.
const mode = 0o644

// Retries bounds each loop that starts over because another process changed a
// file, so that no state of the folder can make a run spin.
const Retries = 5

// An InUseError names a file that another run has to itself, normally for a
// moment. The attempt is worth repeating soon.
type InUseError struct{ Path string }

func (e *InUseError) Error() string { return "another process is using " + e.Path }

// AsInUse returns the *InUseError that err is or wraps, or nil.
func AsInUse(err error) (inUse *InUseError) {
	if errors.As(err, &inUse) {
		return inUse
	}
	return nil
}

// Open opens a regular file of at most MaxSize bytes. For anything else at path,
// its error says what is there.
func Open(path string, flag int) (*os.File, error) {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder", path)
	case info.Mode()&fs.ModeSymlink != 0:
		return nil, fmt.Errorf("%s is a symlink", path)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > MaxSize:
		return nil, fmt.Errorf("%s is larger than 16 MiB", path)
	}
	return openFile(path, flag, 0)
}

// ReadAll returns the rest of an open file, up to MaxSize bytes.
func ReadAll(file *os.File) ([]byte, error) {
	var data bytes.Buffer
	_, err := data.ReadFrom(io.LimitReader(file, MaxSize))
	return data.Bytes(), err
}

// Read returns the bytes of a file that [Open] accepts.
func Read(path string) ([]byte, error) {
	file, err := Open(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadAll(file)
}

// Reread is [Read] for a caller that may have the file open already. If path
// still names file, it needs no new descriptor. file may be nil.
func Reread(path string, file *os.File) ([]byte, error) {
	if !filelock.IsAt(file, path) {
		return Read(path)
	}
	return io.ReadAll(io.NewSectionReader(file, 0, MaxSize))
}

// Create makes a new file that everyone can read, and fails if the name is taken.
func Create(path string) (*os.File, error) {
	file, err := openFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if err == nil {
		_ = file.Chmod(mode) // some file systems have no modes
	}
	return file, err
}

// OpenPrivate opens a file, and makes it and its folders if need be. What it
// makes, only the owner of the folder around can read.
func OpenPrivate(path string, flag int) (file *os.File, err error) {
	for range Retries {
		file, err = Open(path, flag)
		if !Missing(err) {
			break
		}
		if err := MakeFolders(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		file, err = openFile(path, flag|os.O_CREATE|os.O_EXCL, 0o600)
		if err == nil {
			inheritOwner(file)
		}
		if !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	return file, err
}

// Write makes a new file with all of data, or leaves none. It returns the file open.
func Write(path string, data []byte) (*os.File, error) {
	file, err := Create(path)
	if err != nil {
		return nil, err
	}
	if _, err := file.Write(data); err != nil {
		_ = file.Close()
		_ = Remove(path)
		return nil, err
	}
	return file, nil
}

// Save is [Write] for a caller that has no more use for the file.
func Save(path string, data []byte) error {
	file, err := Write(path, data)
	if err != nil {
		return err
	}
	return file.Close()
}

// Remove frees a file's name at once, even if others have the file open.
func Remove(path string) error { return remove(path) }

// Rename is os.Rename for files that others may have open.
func Rename(from, to string) error { return rename(from, to) }

// KeepOpen returns file on a system where it can stay open while one of its
// names is removed. On Windows it closes the file, and returns nil.
func KeepOpen(file *os.File) *os.File { return keepOpen(file) }

// Missing reports whether err says that a file does not exist.
func Missing(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// UnlessMissing returns err, or nil if it says that a file does not exist.
func UnlessMissing(err error) error {
	if Missing(err) {
		return nil
	}
	return err
}
