package acquire

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/heavylock/heavy-lock/internal/explain"
	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// Probe returns the lock's path, and why a run could not take the lock there, as far
// as a trial can tell. It leaves everything as it was.
func Probe(opts request.Options) (path string, err error) {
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
