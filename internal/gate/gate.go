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

	"github.com/heavylock/heavy-lock/internal/filelock"
	"github.com/heavylock/heavy-lock/internal/record"
	"github.com/heavylock/heavy-lock/internal/step"
)

// A Gate is the file, which may or may not exist.
type Gate struct {
	Path string
	// ClearAfter is called with the record of an owner that died, while nobody
	// else can enter.
	ClearAfter func(dead *record.Holder)
}

// Enter takes the gate for the run with an id, or fails with a
// *record.InUseError. A nil Pass stands for a file system without flock, where
// the protocol goes on alone.
func (g Gate) Enter(id string, data []byte) (*Pass, error) {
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
		case err != nil && created:
			return nil, pass.Leave()
		case err != nil:
			return nil, file.Close()
		case !filelock.InPlace(file): // its last owner unlinked it after we opened it
		case created:
			return pass, pass.sign(id, data)
		default:
			// Nobody has this gate, so its owner died. Start on a file of our
			// own: this one may be root's, or have a second name.
			left, _ := record.ReadAll(file)
			g.ClearAfter(record.Decode(left))
			if record.UnlessMissing(os.Remove(g.Path)) != nil {
				return pass, nil // it still excludes, though without our copy
			}
		}
		filelock.Close(file)
	}
	return nil, &record.InUseError{Path: g.Path}
}

// open reports whether the file is, or would have been, a new one.
func (g Gate) open() (file *os.File, created bool, err error) {
	if file, err = record.Create(g.Path); !errors.Is(err, fs.ErrExist) {
		return file, true, err
	}
	// On NFS flock needs write access. Elsewhere reading is enough.
	if file, err = record.Open(g.Path, os.O_RDWR); errors.Is(err, fs.ErrPermission) {
		file, err = record.Open(g.Path, os.O_RDONLY)
	}
	return file, false, err
}

// Owner returns the record in the gate, or nil, and whether the kernel shows
// the gate as locked. It takes no lock.
func (g Gate) Owner() (owner *record.Holder, locked bool, err error) {
	file, err := record.Open(g.Path, os.O_RDONLY)
	if err != nil {
		return nil, false, record.UnlessMissing(err)
	}
	defer file.Close()
	data, err := record.ReadAll(file)
	return record.Decode(data), filelock.Shown(file), err
}
