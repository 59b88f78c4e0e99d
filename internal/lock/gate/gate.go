// Package gate is exclusion by the kernel: a lock on <lock>.gate, kept from the
// start of an attempt until the release.
//
// Rule 4 alone can let two runs in: A judges the lock stale, B reclaims and
// takes it, A renames B's file away, and C links before A puts it back. Behind
// the gate, only one run of ours is ever in rule 4.
//
// The gate's file has a copy of its owner's record. The copy names the holder
// while the lock file is missing, and names the files to clear if the owner dies.
package gate

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/heavylock/heavy-lock/internal/failpoint"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/filelock"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// A Gate is the file, which may or may not exist. It is for one goroutine at a time.
type Gate struct {
	Path string
	// ClearAfter is called with the record of an owner that died, while nobody
	// else can enter. If it fails, the gate stays as proof of the death.
	ClearAfter func(dead *record.Holder) error

	cache record.Cache
}

// errStartOver means that the file that was opened is not the gate any more.
var errStartOver = errors.New("the gate was replaced")

// Enter locks the gate for the run with an id, and writes data into it. It fails
// with a *safefile.InUseError if another run has the gate.
//
// On a file system without flock it returns a nil Lock and no error, and the
// protocol goes on without a gate.
func (g *Gate) Enter(id string, data []byte) (*Lock, error) {
	for range safefile.Retries {
		lock, err := g.enterOnce(id, data)
		if !errors.Is(err, errStartOver) {
			return lock, err
		}
	}
	return nil, &safefile.InUseError{Path: g.Path}
}

func (g *Gate) enterOnce(id string, data []byte) (*Lock, error) {
	file, created, err := g.open()
	if !created && safefile.Missing(err) {
		return nil, errStartOver
	}
	if err != nil {
		return nil, err
	}
	lock := &Lock{file: file}
	failpoint.Reach(id, "opened the gate")

	err = failpoint.Do(id, "flock", func() error { return filelock.Try(file) })
	switch {
	case errors.Is(err, filelock.ErrHeld):
		_ = file.Close()
		return nil, &safefile.InUseError{Path: g.Path}
	case errors.Is(err, errors.ErrUnsupported) && created:
		return nil, lock.Leave()
	case errors.Is(err, errors.ErrUnsupported):
		return nil, file.Close()
	case err != nil:
		return nil, errors.Join(&fs.PathError{Op: "flock", Path: g.Path, Err: err}, file.Close())
	case !filelock.InPlace(file): // its last owner unlinked it after we opened it
		filelock.Close(file)
		return nil, errStartOver
	case created:
		return lock, lock.writeCopy(id, data)
	}
	return g.replaceAbandoned(lock)
}

// replaceAbandoned handles a gate that existed and yet could be locked, which
// means that its owner died. It clears that run's files and removes the gate, so
// that the caller starts over on a file of its own: the old one may be root's, or
// have a second name.
func (g *Gate) replaceAbandoned(lock *Lock) (*Lock, error) {
	left, _ := safefile.ReadAll(lock.file)
	if err := g.ClearAfter(record.Decode(left)); err != nil {
		filelock.Close(lock.file)
		return nil, err
	}
	if err := safefile.Remove(g.Path); safefile.UnlessMissing(err) != nil {
		return lock, nil // the old file still excludes, though without our copy
	}
	filelock.Close(lock.file)
	return nil, errStartOver
}

// modeDeadline is far longer than a live run takes to give a new gate its mode.
const modeDeadline = 2 * time.Second

// open creates the gate, or opens the one that is there. created reports whether
// the file, or the error, comes from the attempt to create it.
func (g *Gate) open() (file *os.File, created bool, err error) {
	file, err = safefile.Create(g.Path)
	if !errors.Is(err, fs.ErrExist) {
		return file, true, err
	}
	// On NFS flock needs write access. Elsewhere reading is enough.
	file, err = safefile.Open(g.Path, os.O_RDWR)
	if errors.Is(err, fs.ErrPermission) {
		file, err = safefile.Open(g.Path, os.O_RDONLY)
	}
	age, awaiting := g.awaitingMode(err)
	if !awaiting {
		return file, false, err
	}
	if age < modeDeadline {
		return nil, false, &safefile.InUseError{Path: g.Path}
	}
	if removeErr := safefile.Remove(g.Path); safefile.UnlessMissing(removeErr) != nil {
		return nil, false, err
	}
	return nil, false, fs.ErrNotExist
}

// awaitingMode reports whether a failure to open the gate comes from another
// user's run that has made it under a strict umask, and not yet given it its
// mode. age is how long the file has been so.
func (g *Gate) awaitingMode(openErr error) (age time.Duration, awaiting bool) {
	if !errors.Is(openErr, fs.ErrPermission) {
		return 0, false
	}
	info, err := os.Lstat(g.Path)
	if err != nil {
		return 0, safefile.Missing(err)
	}
	file, err := safefile.Open(g.Path, os.O_RDONLY)
	if err == nil || safefile.Missing(err) { // that run has moved on since
		_ = file.Close()
		return 0, true
	}
	return time.Since(info.ModTime()).Abs(), info.Size() == 0
}

// Owner returns the record in the gate, or nil, and whether the gate is locked.
// A record is written only once the lock can be seen, so one in a free gate is
// of a run that is over. Owner takes no lock.
func (g *Gate) Owner() (*record.Holder, filelock.State, error) {
	file, err := safefile.Open(g.Path, os.O_RDONLY)
	if _, awaiting := g.awaitingMode(err); awaiting {
		return nil, filelock.Unknown, nil
	}
	if err != nil {
		return nil, filelock.Unknown, safefile.UnlessMissing(err)
	}
	defer file.Close()
	owner, err := g.cache.Holder(file)
	if owner == nil && err == nil { // the read may have met the owner's Publish
		_, _ = file.Seek(0, io.SeekStart)
		owner, err = g.cache.Holder(file)
	}
	return owner, filelock.Query(file), err
}

// EnterShared takes a shared lock on the gate of the hold with an id. It fails with a
// *safefile.InUseError if the gate is not that hold's any more. The lock keeps the
// hold from ending, but nobody sees it until [Lock.Share].
func (g *Gate) EnterShared(id string) (*Lock, error) {
	changed := &safefile.InUseError{Path: g.Path}
	if !record.SafeInPath(id) {
		return nil, changed
	}
	file, err := safefile.Open(g.Path, os.O_RDONLY)
	if safefile.Missing(err) {
		return nil, changed
	}
	if err != nil {
		return nil, err
	}
	err = filelock.TryShared(file)
	if err != nil && !errors.Is(err, filelock.ErrHeld) {
		return nil, errors.Join(&fs.PathError{Op: "flock", Path: g.Path, Err: err}, file.Close())
	}
	if err == nil && filelock.InPlace(file) {
		if owner, _ := g.cache.Holder(file); owner.Is(id) {
			return &Lock{file: file}, nil
		}
	}
	filelock.Close(file)
	return nil, changed
}
