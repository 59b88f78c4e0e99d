package share

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/heavylock/heavy-lock/internal/failpoint"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/filelock"
	"github.com/heavylock/heavy-lock/internal/system/livefile"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// A mutex is the folder, while one run has it to itself. It orders entering,
// leaving and changes to the lock file, across processes.
type mutex struct {
	Folder
	locked *os.File
}

// lock takes the mutex, and makes the folder if need be. The mutex's owner may be stopped,
// so after patience it gives up with a *safefile.InUseError.
func (f Folder) lock(patience time.Duration) (*mutex, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	// The last member removes the folder, at any moment.
	for range safefile.Retries {
		file, err := livefile.LockMutex(ctx, f.file(mutexName))
		if err == nil {
			return &mutex{Folder: f, locked: file}, nil
		}
		if safefile.Missing(err) {
			err = f.create()
		}
		if safefile.UnlessMissing(err) != nil {
			return nil, err
		}
	}
	return nil, &safefile.InUseError{Path: f.file(mutexName)}
}

func (f Folder) create() error {
	if err := safefile.MakeFolders(filepath.Dir(f.path), 0o777); err != nil {
		return err
	}
	return safefile.MakeSharedFolder(f.path)
}

// members returns the live members, oldest first, and removes the notes of the dead.
func (m *mutex) members() []Listing {
	live, dead := m.readNotes()
	for _, name := range dead {
		livefile.RemoveIfDead(m.file(name))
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
	livefile.Remove(m.locked)
	_ = syscall.Rmdir(m.path)
}

// A Note is a run's own listing in a folder, which counts until it is removed or the run dies.
type Note struct {
	*record.Publisher
	file *os.File
}

// addNote lists the run with an id.
func (m *mutex) addNote(id string, note record.Note) (*Note, error) {
	data := note.Encode()
	file, err := livefile.Create(m.file(id+noteSuffix), data)
	if err != nil {
		return nil, err
	}
	failpoint.Reach(id, "enrolled")
	return &Note{Publisher: record.NewPublisher(file, data), file: file}, nil
}

// remove takes the run off the list. It does nothing on a nil Note, or a second time.
func (n *Note) remove() {
	if n != nil {
		livefile.Remove(n.file)
	}
}

// Exclusively calls do while it has the folder's mutex. If the mutex's owner is stopped, it
// calls do all the same after a second.
func (f Folder) Exclusively(do func()) {
	if held, err := f.lock(leavePatience); err == nil {
		defer held.unlock()
	}
	do()
}
