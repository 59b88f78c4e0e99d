// Package lockfile is rules 3 to 6 of docs/protocol.md: whether a holder is
// live, how to take the lock file, and how to give it back.
package lockfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/heavylock/heavy-lock/internal/proc"
	"github.com/heavylock/heavy-lock/internal/record"
	"github.com/heavylock/heavy-lock/internal/step"
)

// ReclaimExpiry is the age at which a reclaim folder counts as abandoned.
const ReclaimExpiry = 10 * time.Second

// A File is a lock file, which may or may not exist.
type File struct {
	Path string
	// Ours reports whether this process has, or is taking, the hold with an id.
	Ours func(id string) bool

	dead *record.Holder // proved so by other means than its pid
}

func (f File) draftPath(id string) string { return f.Path + "." + id + ".draft" }
func (f File) stalePath(id string) string { return f.Path + "." + id + ".stale" }
func (f File) reclaimPath() string        { return f.Path + ".reclaim" }

// Live applies rule 3, except where that would steal a live lock or wait for ever.
func (f File) Live(h *record.Holder) bool {
	if h == nil || f.dead.Is(h.ID) || f.ReleasedHere(h) {
		return false
	}
	if state, err := proc.Stat(h.PID); err == nil && state.Zombie {
		return false // ps still prints it
	}
	startTime, err := proc.StartTime(h.PID)
	if err != nil {
		return !errors.Is(err, proc.ErrGone) // not knowing is no reason to preempt
	}
	return startTime == h.ProcessStartedAt || startedInAnotherZone(h)
}

// ReleasedHere reports whether the record is of a hold that this process has
// given up. Rule 4 lets another run link such a record back after the release.
func (f File) ReleasedHere(h *record.Holder) bool {
	if h.PID != os.Getpid() || f.Ours(h.ID) || h.Terms.Foreign() {
		return false
	}
	startTime, err := proc.StartTime(h.PID)
	return err == nil && startTime == h.ProcessStartedAt
}

// startedInAnotherZone reports whether the record has the process's start time
// as ps prints it under some other TZ.
func startedInAnotherZone(h *record.Holder) bool {
	wall, err := time.Parse(time.ANSIC, h.ProcessStartedAt)
	if err != nil {
		return false
	}
	started, err := proc.Started(h.PID)
	if err != nil {
		return !errors.Is(err, proc.ErrGone)
	}
	offset := wall.Sub(started)
	isZone := offset%(15*time.Minute) == 0 && -12*time.Hour <= offset && offset <= 14*time.Hour
	// A process that inherited the pid began after the lock was taken.
	return isZone && !started.After(h.StartedAt)
}

// Take applies rule 4 once. Where the rule says to wait, it fails with a
// *record.InUseError. It returns the lock file open if it can, for Release.
func (f File) Take(id string, data []byte) (*os.File, error) {
	file, err := record.Write(f.draftPath(id), data)
	if err != nil {
		return nil, err
	}
	defer func() { _ = record.Remove(f.draftPath(id)) }()
	file = record.Spare(file)
	step.Reach(id, "drafted")
	if err := f.link(id); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

func (f File) link(id string) error {
	for range record.Retries {
		err := step.Do(id, "link", func() error { return os.Link(f.draftPath(id), f.Path) })
		if err == nil {
			step.Reach(id, "linked")
			return nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("cannot make a hard link: %w", err)
		}
		judged, err := record.Read(f.Path)
		if record.Missing(err) {
			continue // released since the link: a rename now could only hit a newcomer
		}
		if err != nil {
			return err
		}
		if f.Live(record.Decode(judged)) {
			break
		}
		if err := f.reclaim(id, judged); err != nil {
			return err
		}
	}
	return &record.InUseError{Path: f.Path}
}

// reclaim is the second half of rule 4: it removes the lock file if that still
// holds the bytes judged stale.
func (f File) reclaim(id string, judged []byte) error {
	// Later TypeScript releases reclaim only while they own this folder.
	if err := f.ExpireReclaimFolder(); err != nil {
		return err
	}
	if err := os.Mkdir(f.reclaimPath(), 0o777); errors.Is(err, fs.ErrExist) {
		return &record.InUseError{Path: f.reclaimPath()}
	} else if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.reclaimPath()) }()

	// Judging may have run ps, which is time enough for a new holder.
	if current, err := record.Read(f.Path); err != nil || !bytes.Equal(current, judged) {
		return record.UnlessMissing(err)
	}
	step.Reach(id, "judged stale")
	if err := record.Rename(f.Path, f.stalePath(id)); err != nil {
		return record.UnlessMissing(err)
	}
	step.Reach(id, "renamed")
	return f.settle(f.stalePath(id))
}

// settle deletes a stale file, after putting it back if it names a live holder
// that raced in before the rename.
func (f File) settle(stale string) error {
	moved, err := record.ReadHolder(stale)
	if err != nil {
		return record.UnlessMissing(err)
	}
	if f.Live(moved) {
		if err := os.Link(stale, f.Path); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return record.UnlessMissing(record.Remove(stale))
}

// ExpireReclaimFolder removes a reclaim folder that has been abandoned.
func (f File) ExpireReclaimFolder() error {
	info, err := os.Lstat(f.reclaimPath())
	switch {
	case err != nil:
		return record.UnlessMissing(err)
	case !info.IsDir():
		return fmt.Errorf("%s is not a folder", f.reclaimPath())
	case time.Since(info.ModTime()).Abs() < ReclaimExpiry: // Abs: the clock may have been set back
		return nil
	}
	return record.UnlessMissing(os.Remove(f.reclaimPath()))
}

// ClearAfter removes what a run left that is known to be dead. Its draft and
// stale file carry its id, so no folder is listed and no other run's file is
// at risk. After an error, the proof of the death is still needed.
func (f File) ClearAfter(dead *record.Holder) error {
	if dead == nil || !record.SafeInPath(dead.ID) {
		return nil
	}
	byRule3, draft := f, f.draftPath(dead.ID)
	f.dead = dead
	f.ClearDrafts(dead.ID)

	// A pid from another namespace can look live here for good. The reclaim goes
	// under the dead run's id, so that ClearDrafts clears up after it too.
	data, _ := record.Read(f.Path)
	if named := record.Decode(data); !named.Is(dead.ID) || !byRule3.Live(named) {
		return nil
	}
	if err := record.Save(draft, nil); err != nil {
		return err
	}
	defer func() { _ = record.Remove(draft) }()
	return f.reclaim(dead.ID, data)
}

// ClearDrafts removes what a run with an id left if it died in rule 4. What
// cannot be removed harms nobody.
func (f File) ClearDrafts(id string) {
	if _, err := record.Read(f.draftPath(id)); err == nil || errors.Is(err, fs.ErrPermission) {
		_ = syscall.Rmdir(f.reclaimPath()) // with the draft still there, that is its own
		_ = record.Remove(f.draftPath(id))
	}
	_ = f.settle(f.stalePath(id))
}

// Rewrite changes the record of a hold that the caller has a part in. If the
// lock file is no longer that hold's, rule 4 applies.
func (f File) Rewrite(id string, data []byte) error {
	draft := f.draftPath(id)
	f.ClearDrafts(id) // of a member that died here
	if err := record.Save(draft, data); err != nil {
		return err
	}
	defer func() { _ = record.Remove(draft) }()
	step.Reach(id, "redrafted")
	if named, _ := record.ReadHolder(f.Path); named.Is(id) {
		return record.Rename(draft, f.Path)
	}
	return f.link(id)
}

// Release applies rule 6 to the file and the record that Take had. It needs no
// new descriptor, which a busy process may not get. file may be nil.
func (f File) Release(id string, data []byte, file *os.File) error {
	current, err := record.Reread(f.Path, file)
	_ = file.Close()
	if bytes.Equal(current, data) || record.Decode(current).Is(id) { // the first is only quicker
		if err = record.Remove(f.Path); record.UnlessMissing(err) != nil {
			_ = os.Truncate(f.Path, 0) // an empty record is not live
		}
	}
	step.Reach(id, "unlinked")
	return record.UnlessMissing(err)
}
