package share

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/heavylock/heavy-lock/internal/failpoint"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/filelock"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// A mutex is the folder, while one run has it to itself. It orders entering,
// leaving and changes to the lock file, across processes.
type mutex struct {
	Folder
	locked *os.File
}

// An openMode says what to do about a folder that does not exist.
type openMode int

const (
	mustExist openMode = iota
	createIfMissing
)

// lock takes the mutex. Its owner may be stopped, so after patience it gives up
// with a *safefile.InUseError.
func (f Folder) lock(mode openMode, patience time.Duration) (*mutex, error) {
	began := time.Now()
	for {
		file, err := f.tryLock(mode)
		if err == nil {
			return &mutex{Folder: f, locked: file}, nil
		}
		// The last member removes the folder, at any moment.
		removed := mode == createIfMissing && safefile.Missing(err)
		if !removed && !errors.Is(err, filelock.ErrHeld) && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		if time.Since(began) >= patience {
			return nil, &safefile.InUseError{Path: f.file(mutexName)}
		}
		time.Sleep(100*time.Microsecond + time.Since(began)/4)
	}
}

// tryLock makes one attempt, and returns the mutex's file locked.
func (f Folder) tryLock(mode openMode) (*os.File, error) {
	file, err := safefile.Open(f.file(mutexName), os.O_RDONLY)
	if mode == createIfMissing && safefile.Missing(err) {
		file, err = f.createMutex()
	}
	if err != nil {
		return nil, err
	}
	err = filelock.Try(file)
	if err == nil && !filelock.InPlace(file) {
		err = filelock.ErrHeld // its last owner removed it after we opened it
	}
	if err != nil {
		filelock.Close(file)
		return nil, err
	}
	return file, nil
}

func (f Folder) createMutex() (*os.File, error) {
	if err := safefile.MakeFolders(filepath.Dir(f.path), 0o777); err != nil {
		return nil, err
	}
	if err := safefile.MakeSharedFolder(f.path); err != nil {
		return nil, err
	}
	return safefile.Create(f.file(mutexName))
}

// members returns the live members, oldest first, and removes the notes of the dead.
func (m *mutex) members() []Listing {
	live, dead := m.readNotes()
	for _, name := range dead {
		_ = safefile.Remove(m.file(name))
	}
	return live
}

// unlock gives the mutex up, and removes the folder if no member is left.
func (m *mutex) unlock() {
	if len(m.members()) > 0 {
		filelock.Close(m.locked)
		return
	}
	removeKeeperPipe(m.file(keeperName))
	_ = safefile.Remove(m.locked.Name())
	filelock.Close(m.locked)
	_ = syscall.Rmdir(m.path)
}

// activityOffset is where a member's note has its activity: first, so that it can be
// written over in place.
const activityOffset = int64(len("{"))

// addNote makes the run with an id a member, for as long as the file that it
// returns stays open.
func (m *mutex) addNote(id string, note record.Note) (*os.File, error) {
	data := fmt.Appendf(nil, "{%s,%s", record.Activity{}.Encode(), note.Encode()[1:])
	file, err := safefile.Write(m.file(id+noteSuffix), data)
	if err != nil {
		return nil, err
	}
	if err := filelock.Try(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	filelock.Announce(file)
	failpoint.Reach(id, "enrolled")
	return file, nil
}
