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
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/filelock"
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
	folder, err := safefile.OpenFolder(f.path)
	if err != nil {
		return nil, nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	for _, name := range names {
		id, isNote := strings.CutSuffix(name, noteSuffix)
		if !isNote {
			continue
		}
		file, err := safefile.Open(f.file(name), os.O_RDONLY)
		if errors.Is(err, fs.ErrPermission) { // its owner died before the chmod
			dead = append(dead, name)
		}
		if err != nil {
			continue
		}
		if note, ok := readNote(file); ok && filelock.Query(file) == filelock.Held {
			live = append(live, Listing{ID: id, Note: note})
		} else {
			dead = append(dead, name)
		}
		_ = file.Close()
	}
	slices.SortFunc(live, func(a, b Listing) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.ID, b.ID))
	})
	return live, dead
}

// readNote reads a second time if need be: a read can catch the note's owner halfway
// through writing over its activity.
func readNote(file *os.File) (record.Note, bool) {
	data, _ := safefile.ReadAll(file)
	if note, ok := record.DecodeNote(data); ok {
		return note, true
	}
	data, _ = safefile.Reread(file.Name(), file)
	return record.DecodeNote(data)
}

// Tidy removes the folder of a hold whose members were all killed.
func (f Folder) Tidy() {
	if info, err := os.Lstat(f.path); err != nil || !info.IsDir() {
		return
	}
	if m, err := f.lock(createIfMissing, 0); err == nil {
		m.unlock()
	}
}
