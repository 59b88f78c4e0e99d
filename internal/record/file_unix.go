//go:build unix

package record

import (
	"os"
	"path/filepath"
	"syscall"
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
