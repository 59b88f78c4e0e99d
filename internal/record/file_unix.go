//go:build unix

package record

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	openInPlace = syscall.O_NOFOLLOW | syscall.O_NONBLOCK // never follow a symlink, never wait on a pipe
	openFolder  = syscall.O_DIRECTORY
)

// Bequeath gives a new file the owner of its folder, as far as this user may.
func Bequeath(file *os.File) {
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
