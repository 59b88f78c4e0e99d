// Package protocol is rules 3 to 6 of docs/protocol.md: whether a holder is
// live, how to take the lock file, and how to give it back. It knows nothing of
// the gate or the line, and never waits.
package protocol

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/heavylock/heavy-lock/internal/failpoint"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/proc"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// ReclaimExpiry is the age at which a reclaim folder counts as abandoned.
const ReclaimExpiry = 10 * time.Second

// A File is a lock file, which may or may not exist.
type File struct {
	Path string
	// Ours reports whether this process has, or is taking, the hold with an id.
	Ours func(id string) bool

	// Kept, which may be nil, is told the new name of a file that was reclaimed, but not
	// deleted, since it is somebody's data.
	Kept func(path string)

	// dead is a holder that the gate has proved dead, whatever its pid says.
	dead *record.Holder
}

func (f File) draftPath(id string) string { return f.Path + "." + id + ".draft" }
func (f File) stalePath(id string) string { return f.Path + "." + id + ".stale" }
func (f File) proofPath(id string) string { return f.Path + "." + id + ".reclaimer" }
func (f File) reclaimPath() string        { return f.Path + ".reclaim" }

// Live reports whether a holder, which may be nil, still has the lock. It follows
// rule 3, except where that would steal a live lock or wait for ever:
// docs/protocol.md lists those cases.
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
// *safefile.InUseError. It returns the lock file open if it can, for Release.
func (f File) Take(id string, data []byte) (*os.File, error) {
	file, err := safefile.Write(f.draftPath(id), data)
	if err != nil {
		return nil, err
	}
	defer func() { _ = safefile.Remove(f.draftPath(id)) }()
	file = safefile.KeepOpen(file)
	failpoint.Reach(id, "drafted")
	if err := f.link(id); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// link makes the draft of the run with an id the lock file, and reclaims a stale
// one that is in the way.
func (f File) link(id string) error {
	for range safefile.Retries {
		err := failpoint.Do(id, "link", func() error { return os.Link(f.draftPath(id), f.Path) })
		if err == nil {
			failpoint.Reach(id, "linked")
			return nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("cannot make a hard link: %w", err)
		}
		judged, err := safefile.Read(f.Path)
		if safefile.Missing(err) {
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
	return &safefile.InUseError{Path: f.Path}
}

// reclaim is the second half of rule 4: it removes the lock file if that still
// holds the bytes judged stale.
func (f File) reclaim(id string, judged []byte) error {
	// Later TypeScript releases reclaim only while they own this folder.
	if err := f.ExpireReclaimFolder(); err != nil {
		return err
	}
	if err := os.Mkdir(f.reclaimPath(), 0o777); errors.Is(err, fs.ErrExist) {
		return &safefile.InUseError{Path: f.reclaimPath()}
	} else if err != nil {
		return err
	}
	// This file exists only while the folder is ours, so if we die, it spares the next run
	// the wait for the folder to expire.
	_ = safefile.Save(f.proofPath(id), nil)
	defer func() {
		_ = safefile.Remove(f.proofPath(id))
		_ = os.Remove(f.reclaimPath())
	}()

	// Judging may have run ps, which is time enough for a new holder.
	if current, err := safefile.Read(f.Path); err != nil || !bytes.Equal(current, judged) {
		return safefile.UnlessMissing(err)
	}
	failpoint.Reach(id, "judged stale")
	if err := safefile.Rename(f.Path, f.stalePath(id)); err != nil {
		return safefile.UnlessMissing(err)
	}
	failpoint.Reach(id, "renamed")
	return f.finishReclaim(f.stalePath(id))
}

// finishReclaim deletes a lock file that was renamed aside. If it names a live
// holder, which raced in before the rename, it first links it back. It keeps a file that
// cannot have been a record.
func (f File) finishReclaim(stale string) error {
	data, err := safefile.Read(stale)
	if err != nil {
		return safefile.UnlessMissing(err)
	}
	moved := record.Decode(data)
	// People lock a Makefile with flock(1), and may name one here too. A record has one line,
	// even if it is torn.
	if moved == nil && bytes.ContainsAny(bytes.TrimSpace(data), "\r\n") {
		if f.Kept != nil {
			f.Kept(stale)
		}
		return nil
	}
	if f.Live(moved) {
		if err := os.Link(stale, f.Path); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return safefile.UnlessMissing(safefile.Remove(stale))
}

// ExpireReclaimFolder removes a reclaim folder that has been abandoned.
func (f File) ExpireReclaimFolder() error {
	info, err := os.Lstat(f.reclaimPath())
	switch {
	case err != nil:
		return safefile.UnlessMissing(err)
	case !info.IsDir():
		return fmt.Errorf("%s is not a folder", f.reclaimPath())
	case time.Since(info.ModTime()).Abs() < ReclaimExpiry: // Abs: the clock may have been set back
		return nil
	}
	return safefile.UnlessMissing(os.Remove(f.reclaimPath()))
}

// ClearAfter removes what a run left that is known to be dead. Its draft and
// stale file carry its id, so no folder is listed and no other run's file is
// at risk. After an error, the proof of the death is still needed.
func (f File) ClearAfter(dead *record.Holder) error {
	if dead == nil || !record.SafeInPath(dead.ID) {
		return nil
	}
	byRule3 := f // this copy judges the dead run by its pid alone
	f.dead = dead
	f.ClearDrafts(dead.ID)

	// Rule 4 will reclaim the dead run's lock file, unless its pid looks live, as
	// one from another namespace can for good. Then reclaim it here, under the
	// dead run's id, so that ClearDrafts finds what we leave if we die too.
	data, _ := safefile.Read(f.Path)
	if named := record.Decode(data); !named.Is(dead.ID) || !byRule3.Live(named) {
		return nil
	}
	return f.reclaim(dead.ID, data)
}

// ClearDrafts removes what a run with an id left if it died in rule 4. What
// cannot be removed harms nobody.
func (f File) ClearDrafts(id string) {
	if proof, err := os.Lstat(f.proofPath(id)); err == nil {
		_ = safefile.Remove(f.proofPath(id))
		// A younger folder is that of a peer, which has found ours expired.
		if folder, err := os.Lstat(f.reclaimPath()); err == nil && !folder.ModTime().After(proof.ModTime()) {
			_ = syscall.Rmdir(f.reclaimPath())
		}
	}
	if _, err := safefile.Read(f.draftPath(id)); err == nil || errors.Is(err, fs.ErrPermission) {
		_ = safefile.Remove(f.draftPath(id))
	}
	_ = f.finishReclaim(f.stalePath(id))
}

// Rewrite replaces the record of a shared hold that the caller is in. If the
// lock file is no longer that hold's, rule 4 applies.
func (f File) Rewrite(id string, data []byte) error {
	draft := f.draftPath(id)
	f.ClearDrafts(id) // of a member that died here
	if err := safefile.Save(draft, data); err != nil {
		return err
	}
	defer func() { _ = safefile.Remove(draft) }()
	failpoint.Reach(id, "redrafted")
	if named, _ := record.ReadHolder(f.Path); named.Is(id) {
		return safefile.Rename(draft, f.Path)
	}
	return f.link(id)
}

// Release applies rule 6 to the file and the record that Take had. It needs no
// new descriptor, which a busy process may not get. file may be nil.
func (f File) Release(id string, data []byte, file *os.File) error {
	current, err := safefile.Reread(f.Path, file)
	_ = file.Close()
	if bytes.Equal(current, data) || record.Decode(current).Is(id) { // the first is only quicker
		err = safefile.Remove(f.Path)
		if safefile.UnlessMissing(err) != nil {
			_ = os.Truncate(f.Path, 0) // an empty record is not live
		}
	}
	failpoint.Reach(id, "unlinked")
	return safefile.UnlessMissing(err)
}
