//go:build unix

package safefile

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// openFile never follows a symlink, and never waits on a pipe.
func openFile(path string, flag int, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(path, flag|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, mode)
}

func openFolder(path string) (*os.File, error) {
	return openFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
}

func remove(path string) error { return os.Remove(path) }

func rename(from, to string) error { return os.Rename(from, to) }

func keepOpen(file *os.File) *os.File { return file }

// inheritOwner gives a new file the owner of its folder, as far as this user may.
func inheritOwner(file *os.File) {
	if around, err := os.Stat(filepath.Dir(file.Name())); err == nil {
		owner := around.Sys().(*syscall.Stat_t)
		_ = file.Chown(int(owner.Uid), int(owner.Gid))
	}
}

// Writable returns why this process may not make files in a folder.
func Writable(folder string) error {
	if err := unix.Faccessat(unix.AT_FDCWD, folder, unix.W_OK, unix.AT_EACCESS); err != nil {
		return &fs.PathError{Op: "write in", Path: folder, Err: err}
	}
	return nil
}

// Append writes to a file that is open for appending, whole among other writers.
func Append(file *os.File, data []byte) error {
	_, err := file.Write(data)
	return err
}
