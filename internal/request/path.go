package request

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/heavylock/heavy-lock/internal/explain"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/text"
)

const useAbsolutePath = "set " + settings.EnvPath + " to an absolute path"

// LockPath applies rule 1. The path is absolute, so that it outlasts a change of
// folder in this process or a child. With an error, it still returns a path for
// the message. o must have its defaults.
func (o Options) LockPath() (string, error) {
	path := cmp.Or(o.Path, o.Getenv(settings.EnvPath))
	if path == "" {
		home := o.Getenv(settings.EnvHome)
		if home == "" {
			return "~/.cache/heavy-process.lock", text.WithFix(errors.New(settings.EnvHome+" is not set"), "set it, or set "+settings.EnvPath+" to a file")
		}
		path = filepath.Join(home, ".cache", "heavy-process.lock")
	}
	if err := settings.Unexpanded(path); err != nil {
		return path, text.WithFix(fmt.Errorf("%w, here or in other implementations", err), useAbsolutePath)
	}
	if os.IsPathSeparator(path[len(path)-1]) {
		return path, explain.WithPathHint(path, fmt.Errorf("%s names a folder", path))
	}
	if filepath.IsAbs(path) {
		return path, nil
	}
	if os.IsPathSeparator(path[0]) || filepath.VolumeName(path) != "" { // \x or C:x, on Windows
		return filepath.Abs(path)
	}
	// Unlike filepath.Abs, this resolves ".." as the kernel does when $PWD
	// passes through a symlink.
	cwd, err := syscall.Getwd()
	if err != nil {
		return path, text.WithFix(fmt.Errorf("no working folder: %w", err), useAbsolutePath)
	}
	return filepath.Join(cwd, path), nil
}
