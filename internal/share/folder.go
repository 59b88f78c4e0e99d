// Package share lets several runs have the lock as one hold. To everyone else
// that is one holder, with one id and one process. docs/protocol.md has the files.
//
// Exclusion rests on the gate alone. This package keeps count of the members,
// and keeps the record true.
package share

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/internal/filelock"
	"github.com/heavylock/heavy-lock/internal/record"
)

const (
	mutexName  = "mutex"
	keeperName = "keeper"
	noteSuffix = ".member"
)

// A Folder is <lock>.share.
type Folder struct{ path string }

// Of returns the folder for a lock file.
func Of(lock string) Folder { return Folder{lock + ".share"} }

func (f Folder) file(name string) string { return filepath.Join(f.path, name) }

// A Note is what a live member says of itself. Since is when it joined.
type Note struct {
	ID string // of the run, not of the hold
	record.Waiter
}

// Members returns the live members, oldest first. It changes nothing.
func (f Folder) Members() []Note {
	live, _ := f.survey()
	return live
}

// survey asks the kernel who lives, since a sandbox hides the processes. Outside
// the mutex, a note that seems dead may be one that is being written.
func (f Folder) survey() (live []Note, dead []string) {
	folder, err := record.OpenFolder(f.path)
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
		file, err := record.Open(f.file(name), os.O_RDONLY)
		if errors.Is(err, fs.ErrPermission) { // its owner died before the chmod
			dead = append(dead, name)
		}
		if err != nil {
			continue
		}
		data, _ := record.ReadAll(file)
		if w, ok := record.DecodeWaiter(data); ok && filelock.Shown(file) == filelock.Held {
			live = append(live, Note{id, w})
		} else {
			dead = append(dead, name)
		}
		_ = file.Close()
	}
	slices.SortFunc(live, func(a, b Note) int { return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.ID, b.ID)) })
	return live, dead
}

// lock takes the mutex, which orders joining, leaving and changes to the record.
// Its owner may be stopped, so after patience it fails with a *record.InUseError.
func (f Folder) lock(create bool, patience time.Duration) (*mutex, error) {
	for began := time.Now(); ; time.Sleep(100*time.Microsecond + time.Since(began)/4) {
		file, err := record.Open(f.file(mutexName), os.O_RDONLY)
		if create && record.Missing(err) {
			if err = record.MakeFolders(filepath.Dir(f.path), 0o777); err == nil {
				err = record.MakeSharedFolder(f.path)
			}
			if err == nil {
				file, err = record.Create(f.file(mutexName))
			}
		}
		if err == nil {
			if err = filelock.Try(file); err == nil && filelock.InPlace(file) {
				return &mutex{f, file}, nil
			}
			filelock.Close(file)
		}
		raced := err == nil || errors.Is(err, filelock.ErrHeld) || errors.Is(err, fs.ErrExist) || create && record.Missing(err)
		if !raced {
			return nil, err
		}
		if time.Since(began) >= patience {
			return nil, &record.InUseError{Path: f.file(mutexName)}
		}
	}
}

// Tidy removes the folder of a hold whose members were all killed.
func (f Folder) Tidy() {
	if info, err := os.Lstat(f.path); err != nil || !info.IsDir() {
		return
	}
	if m, err := f.lock(true, 0); err == nil {
		m.unlock()
	}
}
