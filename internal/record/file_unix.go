//go:build unix

package record

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const (
	openInPlace = syscall.O_NOFOLLOW | syscall.O_NONBLOCK // never follow a symlink, never wait on a pipe
	openFolder  = syscall.O_DIRECTORY
)

// MakeSharedFolder makes sure of a real folder at path. A new one gets the
// owner and mode of the folder around it, so that a run under sudo does not
// shut the user out.
func MakeSharedFolder(path string) error {
	mkdirErr := os.Mkdir(path, 0o777)
	if mkdirErr != nil && !errors.Is(mkdirErr, fs.ErrExist) {
		return mkdirErr
	}
	folder, err := OpenFolder(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	if around, err := os.Stat(filepath.Dir(path)); mkdirErr == nil && err == nil {
		if owner, ok := around.Sys().(*syscall.Stat_t); ok {
			_ = folder.Chown(int(owner.Uid), int(owner.Gid))
		}
		_ = folder.Chmod(around.Mode())
	}
	return nil
}
