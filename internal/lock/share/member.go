package share

import (
	"errors"
	"os"
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/internal/failpoint"
	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// How long to wait for the mutex.
const (
	enterPatience = 50 * time.Millisecond // a run that would enter has the line to go back to
	leavePatience = time.Second
)

// A Member is this run's place in a shared hold. It is safe for concurrent use.
type Member struct {
	id     string
	folder Folder
	hold   record.Holder // the hold's record when this member entered
	gate   *os.File
	note   *Note // which makes it a member

	mu         sync.Mutex
	lock       *lock.Shared // nil once the member has left
	keeperPipe *os.File     // open, which keeps the keeper alive
}

// Begin starts a shared hold on a lock that looks free, with run as its first
// member. After a *safefile.InUseError the attempt is worth repeating. Any other
// error means that the lock cannot be shared.
func Begin(l *lock.Lock, run record.Holder) (*Member, error) {
	m := &Member{id: run.ID, folder: Of(l.Path())}
	return m.underMutex(func(held *mutex) (err error) {
		if len(held.members()) > 0 {
			return &safefile.InUseError{Path: m.folder.path}
		}
		run.StartedAt = time.Now()
		m.note, err = held.addNote(m.id, run.Note())
		if err != nil {
			return err
		}
		if len(held.members()) == 0 {
			return errors.New("the file system does not show who has locked a file")
		}
		removeKeeperPipe(m.keeperPath())
		m.keeperPipe, err = startKeeper(m.keeperPath(), &run)
		if err != nil {
			return err
		}
		failpoint.Reach(m.id, "started the keeper")
		m.lock, err = l.TakeShared(run)
		return err
	})
}

// Enter adds run to the shared hold of a holder. fits has the last word: it is
// called under the mutex, when the members cannot change. If it refuses, or the
// hold has ended, Enter fails with a *safefile.InUseError.
func Enter(l *lock.Lock, holder *record.Holder, run record.Holder, fits func([]Listing) bool) (*Member, error) {
	m := &Member{id: run.ID, folder: Of(l.Path())}
	refused := &safefile.InUseError{Path: m.folder.path}
	return m.underMutex(func(held *mutex) (err error) {
		// First keep the hold and its keeper from ending, and only then ask
		// whether they have. The other order would leave a gap.
		m.lock, err = l.EnterShared(holder)
		if err != nil {
			return err
		}
		m.keeperPipe, err = openKeeperPipe(m.keeperPath())
		if err != nil {
			return err
		}
		failpoint.Reach(m.id, "opened the keeper's pipe")
		others := held.members()
		if len(others) == 0 || !fits(others) {
			return refused
		}
		if err := m.repairRecord(others[0]); err != nil {
			return err
		}
		if confirmed := m.lock.Confirm(); !confirmed {
			return refused
		}
		run.StartedAt = time.Now()
		m.note, err = held.addNote(m.id, run.Note())
		return err
	})
}

// underMutex makes m a member by calling enter. If that fails, it undoes whatever it did.
func (m *Member) underMutex(enter func(*mutex) error) (*Member, error) {
	held, err := m.folder.lock(enterPatience)
	if err != nil {
		return nil, err
	}
	defer held.unlock()
	failpoint.Reach(m.id, "locked the share")
	if err := enter(held); err != nil {
		m.closeFiles()
		return nil, err
	}
	m.hold = m.lock.Holder
	m.gate = m.lock.Gate()
	failpoint.Reach(m.id, "entered the share")
	return m, nil
}

func (m *Member) keeperPath() string { return m.folder.file(keeperName) }

// Record returns the record of the hold, as it was when this member entered.
func (m *Member) Record() *record.Holder { return &m.hold }

// Files returns the gate, which keeps out runs that are alone, the note, which keeps the
// member's room, and the keeper's pipe, which keeps out other implementations.
func (m *Member) Files() []*os.File {
	m.mu.Lock()
	defer m.mu.Unlock()
	return []*os.File{m.gate, m.note.file, m.keeperPipe}
}

// recordIsTrue reports whether the lock file names a live keeper, and has the
// command and the folder of the oldest member.
func (m *Member) recordIsTrue(oldest Listing) bool {
	recorded := m.lock.Recorded()
	return recorded != nil && recorded.Command == oldest.Command && recorded.Cwd == oldest.Cwd && keeperLives(m.keeperPath())
}

// repairRecord makes the lock file true, and starts a new keeper if need be. The
// caller must have the mutex.
func (m *Member) repairRecord(oldest Listing) error {
	if m.recordIsTrue(oldest) {
		return nil
	}
	if recorded := m.lock.Recorded(); recorded != nil && keeperLives(m.keeperPath()) {
		m.lock.Holder = *recorded
	} else { // with no record, nobody knows the old keeper's pid either
		pipe, err := startKeeper(m.keeperPath(), &m.lock.Holder)
		if err != nil {
			return err
		}
		_ = m.keeperPipe.Close()
		m.keeperPipe = pipe
	}
	m.lock.Holder.Command = oldest.Command
	m.lock.Holder.Cwd = oldest.Cwd
	return m.lock.Rewrite()
}

// Publish tells the other runs what this member's command is doing.
func (m *Member) Publish(activity record.Activity) { m.note.Publish(activity) }

// Repair makes up for a member or a keeper that has been killed. Nothing tells
// of such a death, so every member must call it now and then. It returns how many
// members live, and whether it found one dead, which may have made room for a waiter.
func (m *Member) Repair() (members int, foundDead bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.lock == nil {
		return 0, false
	}
	resumeKeeper(m.lock.Recorded())
	live, dead := m.folder.readNotes()
	foundDead = len(dead) > 0
	if !foundDead && (len(live) == 0 || m.recordIsTrue(live[0]) || m.lock.Displaced()) {
		return len(live), false
	}
	held, err := m.folder.lock(0)
	if err != nil {
		return len(live), foundDead // the next call tries again
	}
	defer held.unlock()
	live = held.members()
	if len(live) > 0 && !m.lock.Displaced() {
		_ = m.repairRecord(live[0])
	}
	return len(live), foundDead
}

// Leave takes this member out of the hold, and must be called once. It reports
// whether the member was the last, and so has released the lock.
func (m *Member) Leave() (last bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	held, err := m.folder.lock(leavePatience)
	if err != nil {
		m.closeFiles() // going as a killed member does is always safe
		return false, nil
	}
	defer held.unlock()
	defer m.closeFiles()
	m.note.remove()
	failpoint.Reach(m.id, "resigned")
	if others := held.members(); len(others) > 0 {
		if !m.lock.Displaced() {
			_ = m.repairRecord(others[0]) // or the next Repair will
		}
		return false, nil
	}
	err = m.lock.Release()
	m.lock = nil
	return true, err
}

// closeFiles lets go of whatever the member still has.
func (m *Member) closeFiles() {
	m.note.remove()
	if m.lock != nil {
		m.lock.Leave()
		m.lock = nil
	}
	_ = m.keeperPipe.Close()
	m.keeperPipe = nil
}
