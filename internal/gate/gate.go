// Package gate is exclusion by the kernel: a lock on <lock>.gate, kept from the
// start of an attempt until the release.
//
// Rule 4 alone can let two runs in: A judges the lock stale, B reclaims and
// takes it, A renames B's file away, and C links before A puts it back. Behind
// the gate, only one run of ours is ever in rule 4.
//
// The file has a copy of its owner's record.
package gate

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/heavylock/heavy-lock/internal/filelock"
	"github.com/heavylock/heavy-lock/internal/record"
	"github.com/heavylock/heavy-lock/internal/step"
)

// A Gate is the file, which may or may not exist.
type Gate struct {
	Path string
	// ClearAfter is called with the record of an owner that died, while nobody
	// else can enter.
	ClearAfter func(dead *record.Holder) error

	cache record.Cache
}

// Enter takes the gate for the run with an id, or fails with a
// *record.InUseError. A nil Pass stands for a file system without flock, where
// the protocol goes on alone.
func (g *Gate) Enter(id string, data []byte) (*Pass, error) {
	for range record.Retries {
		file, created, err := g.open()
		if !created && record.Missing(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		pass := &Pass{file}
		step.Reach(id, "opened the gate")
		switch err := step.Do(id, "flock", func() error { return filelock.Try(file) }); {
		case errors.Is(err, filelock.ErrHeld):
			_ = file.Close()
			return nil, &record.InUseError{Path: g.Path}
		case errors.Is(err, errors.ErrUnsupported) && created:
			return nil, pass.Leave()
		case errors.Is(err, errors.ErrUnsupported):
			return nil, file.Close()
		case err != nil:
			return nil, errors.Join(&fs.PathError{Op: "flock", Path: g.Path, Err: err}, file.Close())
		case !filelock.InPlace(file): // its last owner unlinked it after we opened it
		case created:
			return pass, pass.sign(id, data)
		default:
			// Nobody has this gate, so its owner died. Start on a file of our
			// own: this one may be root's, or have a second name.
			left, _ := record.ReadAll(file)
			if err := g.ClearAfter(record.Decode(left)); err != nil {
				filelock.Close(file)
				return nil, err
			}
			if record.UnlessMissing(record.Remove(g.Path)) != nil {
				return pass, nil // it still excludes, though without our copy
			}
		}
		filelock.Close(file)
	}
	return nil, &record.InUseError{Path: g.Path}
}

// open reports whether the file is, or would have been, a new one.
func (g *Gate) open() (file *os.File, created bool, err error) {
	if file, err = record.Create(g.Path); !errors.Is(err, fs.ErrExist) {
		return file, true, err
	}
	// On NFS flock needs write access. Elsewhere reading is enough.
	if file, err = record.Open(g.Path, os.O_RDWR); errors.Is(err, fs.ErrPermission) {
		file, err = record.Open(g.Path, os.O_RDONLY)
	}
	if age, is := g.unborn(err); is && age < birthLimit {
		err = &record.InUseError{Path: g.Path}
	} else if is && record.UnlessMissing(record.Remove(g.Path)) == nil {
		err = fs.ErrNotExist
	}
	return file, false, err
}

// birthLimit is far longer than a live run takes to give a new gate its mode.
const birthLimit = 2 * time.Second

// unborn reports whether a failure to open the gate comes from another user's
// run that has made it under a strict umask, and not yet given it its mode.
func (g *Gate) unborn(openErr error) (age time.Duration, is bool) {
	if !errors.Is(openErr, fs.ErrPermission) {
		return 0, false
	}
	info, err := os.Lstat(g.Path)
	if err != nil {
		return 0, record.Missing(err)
	}
	if file, err := record.Open(g.Path, os.O_RDONLY); err == nil || record.Missing(err) { // it has moved on since
		_ = file.Close()
		return 0, true
	}
	return time.Since(info.ModTime()).Abs(), info.Size() == 0
}

// Owner returns the record in the gate, or nil, and what the kernel shows of
// its lock. A record is written only once the lock is shown, so one in a free
// gate is of a run that is over. Owner takes no lock.
func (g *Gate) Owner() (*record.Holder, filelock.Showing, error) {
	file, err := record.Open(g.Path, os.O_RDONLY)
	if _, is := g.unborn(err); is {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, filelock.Unknown, record.UnlessMissing(err)
	}
	defer file.Close()
	owner, err := g.cache.Holder(file)
	return owner, filelock.Shown(file), err
}

// Join takes a shared lock on a gate that has the record with an id, or fails
// with a *record.InUseError. Nobody sees the lock until [Pass.Share].
func (g *Gate) Join(id string) (*Pass, error) {
	file, err := record.Open(g.Path, os.O_RDONLY)
	if err != nil {
		return nil, &record.InUseError{Path: g.Path} // the next look says what is wrong
	}
	if record.SafeInPath(id) && filelock.TryShared(file) == nil && filelock.InPlace(file) {
		if owner, _ := g.cache.Holder(file); owner.Is(id) {
			return &Pass{file}, nil
		}
	}
	filelock.Close(file)
	return nil, &record.InUseError{Path: g.Path}
}
