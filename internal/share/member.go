package share

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/internal/filelock"
	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/record"
	"github.com/heavylock/heavy-lock/internal/step"
)

const (
	joinPatience  = 50 * time.Millisecond // a joiner has the line to go back to
	leavePatience = time.Second
)

// A Member is one run in a shared hold. It is safe for concurrent use.
type Member struct {
	id     string
	folder Folder
	hold   record.Holder // as it was on entry
	gate   *os.File

	mu   sync.Mutex
	part *lock.Part // nil once it has left
	note *os.File
	tie  *os.File // keeps the keeper alive
}

// Found begins a shared hold on a lock that looks free. It fails with a
// *record.InUseError if the attempt should be repeated.
func Found(l *lock.Lock, me record.Holder) (*Member, error) {
	m := &Member{id: me.ID, folder: Of(l.Path())}
	return m.enter(true, func(held *mutex) (err error) {
		if len(held.members()) > 0 {
			return &record.InUseError{Path: m.folder.path}
		}
		me.StartedAt = time.Now()
		if m.note, err = held.enrol(m.id, me.Note()); err != nil {
			return err
		}
		if len(held.members()) == 0 {
			return errors.New("the file system does not show who has locked a file")
		}
		removeTie(m.folder.file(keeperName))
		if m.tie, err = startKeeper(m.folder.file(keeperName), &me); err != nil {
			return err
		}
		step.Reach(m.id, "started the keeper")
		m.part, err = l.TakeShared(me)
		return err
	})
}

// Join enters the shared hold of a holder, if fits agrees once the members
// cannot change. Otherwise it fails with a *record.InUseError.
func Join(l *lock.Lock, holder *record.Holder, me record.Holder, fits func([]Note) bool) (*Member, error) {
	m := &Member{id: me.ID, folder: Of(l.Path())}
	return m.enter(false, func(held *mutex) (err error) {
		// First keep the hold from ending, and only then ask whether it has.
		if m.part, err = l.Join(holder); err != nil {
			return err
		}
		if m.tie, err = openTie(m.folder.file(keeperName)); err != nil {
			return err
		}
		step.Reach(m.id, "tied")
		others := held.members()
		if len(others) == 0 || !fits(others) || m.mend(others[0]) != nil || !m.part.Confirm() {
			return &record.InUseError{Path: m.folder.path}
		}
		me.StartedAt = time.Now()
		m.note, err = held.enrol(m.id, me.Note())
		return err
	})
}

func (m *Member) enter(create bool, do func(*mutex) error) (*Member, error) {
	held, err := m.folder.lock(create, joinPatience)
	if err != nil {
		return nil, err
	}
	defer held.unlock()
	step.Reach(m.id, "locked the share")
	if err := do(held); err != nil {
		m.drop()
		return nil, err
	}
	m.hold, m.gate = m.part.Holder, m.part.Gate()
	step.Reach(m.id, "joined")
	return m, nil
}

// Hold returns the record of the hold, as it was when this member entered.
func (m *Member) Hold() *record.Holder { return &m.hold }

// Gate returns the locked gate.
func (m *Member) Gate() *os.File { return m.gate }

// mend makes sure, under the mutex, of a live keeper and of a record that
// describes the oldest member.
func (m *Member) mend(oldest Note) error {
	recorded, holder := m.part.Recorded(), &m.part.Holder
	if m.sound(recorded, oldest) {
		return nil
	}
	if recorded != nil && keeperLives(m.folder.file(keeperName)) {
		*holder = *recorded
	} else { // with no record, nobody knows the keeper's pid either
		tie, err := startKeeper(m.folder.file(keeperName), holder)
		if err != nil {
			return err
		}
		_ = m.tie.Close()
		m.tie = tie
	}
	holder.Command, holder.Cwd = oldest.Command, oldest.Cwd
	return m.part.Record()
}

func (m *Member) sound(recorded *record.Holder, oldest Note) bool {
	return recorded != nil && recorded.Command == oldest.Command && recorded.Cwd == oldest.Cwd && keeperLives(m.folder.file(keeperName))
}

// Tend says what this member uses, and makes up for a member or a keeper that
// has been killed. It reports whether it found a member dead.
func (m *Member) Tend(use int64) (lost bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.part == nil {
		return false
	}
	_, _ = m.note.WriteAt(fmt.Appendf(nil, "%*d", useWidth, use), int64(len(useLabel)))
	live, dead := m.folder.survey()
	if len(dead) == 0 && (len(live) == 0 || m.sound(m.part.Recorded(), live[0]) || m.part.Displaced()) {
		return false
	}
	if held, err := m.folder.lock(false, 0); err == nil {
		defer held.unlock()
		if live = held.members(); len(live) > 0 && !m.part.Displaced() {
			_ = m.mend(live[0])
		}
	}
	return len(dead) > 0
}

// Leave reports whether this member was the last, and so has ended the hold.
func (m *Member) Leave() (last bool, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	held, err := m.folder.lock(true, leavePatience)
	if err != nil { // going as a killed member does is always safe
		m.drop()
		return false, nil
	}
	defer held.unlock()
	defer m.drop()
	m.resign()
	step.Reach(m.id, "resigned")
	if others := held.members(); len(others) > 0 {
		if !m.part.Displaced() {
			_ = m.mend(others[0]) // or the next to tend will
		}
		return false, nil
	}
	part := m.part
	m.part = nil
	return true, part.Release()
}

func (m *Member) resign() {
	if m.note != nil {
		_ = record.Remove(m.note.Name())
		filelock.Close(m.note)
		m.note = nil
	}
}

// drop lets go of whatever the member still has.
func (m *Member) drop() {
	if m.resign(); m.part != nil {
		m.part.Drop()
	}
	_ = m.tie.Close()
	m.part, m.tie = nil, nil
}
