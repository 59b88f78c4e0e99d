// Package share lets several runs have the lock as one hold. To everyone else
// that is one holder, with one id and one process. docs/protocol.md has the files.
//
// Exclusion rests on the gate alone, on which each member has a shared lock. This
// package keeps the list of members, and keeps the lock file true as they come,
// go and are killed.
//
// Each system supplies startKeeper, openKeeperPipe, keeperLives, resumeKeeper
// and removeKeeperPipe.
package share

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/livefile"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

const (
	mutexName  = "mutex"
	keeperName = "keeper"
	noteSuffix = ".member"
)

// A Folder is <lock>.share, which exists only while a hold is shared.
type Folder struct{ path string }

// Of returns the folder for a lock file.
func Of(lock string) Folder { return Folder{path: lock + ".share"} }

func (f Folder) file(name string) string { return filepath.Join(f.path, name) }

// A Listing is a live member, as others see it.
type Listing struct {
	ID string // of the member's run, not of the hold
	record.Note
}

// Members returns the live members, oldest first. It changes nothing.
func (f Folder) Members() []Listing {
	live, _ := f.readNotes()
	return live
}

// Lists reports whether the run with an id has a note. It is cheap, and stays true
// for a member that was killed until another has found it dead.
func (f Folder) Lists(id string) bool {
	_, err := os.Lstat(f.file(id + noteSuffix))
	return err == nil
}

// readNotes returns the live members, oldest first, and the file names of the
// dead. A member is live while its note is locked: the kernel knows that even
// where a sandbox hides the process. Outside the mutex, a note that seems dead
// may be one that is being written.
func (f Folder) readNotes() (live []Listing, dead []string) {
	for _, name := range safefile.List(f.path) {
		id, isNote := strings.CutSuffix(name, noteSuffix)
		if !isNote {
			continue
		}
		if note, isLive := readNote(f.file(name)); isLive {
			live = append(live, Listing{ID: id, Note: note})
		} else {
			dead = append(dead, name)
		}
	}
	slices.SortFunc(live, func(a, b Listing) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.ID, b.ID))
	})
	return live, dead
}

// readNote tries again if the note is not whole: a read can catch the note's owner halfway
// through writing over its activity.
func readNote(path string) (note record.Note, live bool) {
	for range safefile.Retries {
		data, live := livefile.Read(path)
		note, whole := record.DecodeNote(data)
		if whole || !live {
			return note, live
		}
	}
	return record.Note{}, false
}

// Tidy removes the folder of a hold whose members were all killed.
func (f Folder) Tidy() {
	if info, err := os.Lstat(f.path); err != nil || !info.IsDir() {
		return
	}
	if m, err := f.lock(0); err == nil {
		m.unlock()
	}
}
