package acquire

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/heavylock/heavy-lock/internal/explain"
	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// LockPath applies rule 1. The path is absolute, so that it outlasts a change of
// folder in this process or a child. With an error, it still returns a path for
// the message. o must have its defaults.
func (o Options) LockPath() (string, error) {
	path := cmp.Or(o.Path, o.Getenv(settings.EnvPath))
	if path == "" {
		home := o.Getenv(settings.EnvHome)
		if home == "" {
			return "~/.cache/heavy-process.lock", fmt.Errorf("%s is not set; set it, or set %s to a file", settings.EnvHome, settings.EnvPath)
		}
		path = filepath.Join(home, ".cache", "heavy-process.lock")
	}
	if err := settings.Unexpanded(path); err != nil {
		return path, fmt.Errorf("%w, here or in other implementations; set %s to an absolute path", err, settings.EnvPath)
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
		return path, fmt.Errorf("no working folder: %w; set %s to an absolute path", err, settings.EnvPath)
	}
	return filepath.Join(cwd, path), nil
}

// Probe returns the lock's path, and why a run could not take the lock there, as far
// as a trial can tell. It leaves everything as it was.
func Probe(opts Options) (path string, err error) {
	path, err = opts.WithDefaults().LockPath()
	if err != nil {
		return path, err
	}
	_, lookErr := lock.New(path).Look()
	if err := cmp.Or(lookErr, safefile.TryFolder(filepath.Dir(path), true)); err != nil {
		return path, explain.WithPathHint(path, err)
	}
	return path, nil
}

// samePath reports whether two absolute paths are spellings of one lock. It
// compares the folders, since the lock file itself may not exist.
func samePath(a, b string) bool {
	if a == b {
		return true
	}
	dirA, nameA := filepath.Split(a)
	dirB, nameB := filepath.Split(b)
	infoA, errA := os.Stat(dirA)
	infoB, errB := os.Stat(dirB)
	return nameA == nameB && errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
