package lock

import (
	"errors"
	"os"

	"github.com/heavylock/heavy-lock/internal/lock/gate"
	"github.com/heavylock/heavy-lock/internal/lock/protocol"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// Shared is the lock as one member of a shared hold has it. The methods that
// change a file must be called under the members' mutex, which the package
// share keeps.
type Shared struct {
	// Holder is the hold's record, as this member last saw it.
	Holder record.Holder

	file     protocol.File
	gateLock *gate.Lock
	cache    record.Cache
}

// TakeShared is [Lock.Take] for the first member of a hold.
func (l *Lock) TakeShared(holder record.Holder) (*Shared, error) {
	taken, err := l.Take(holder)
	if err != nil {
		return nil, err
	}
	_ = taken.linked.Close() // members replace the lock file, so this one will not last
	s := &Shared{Holder: taken.holder, file: l.file, gateLock: taken.gateLock}
	if confirmed := s.Confirm(); !confirmed {
		s.Leave() // whoever got in takes this hold for dead, and clears it away
		return nil, &safefile.InUseError{Path: l.gate.Path}
	}
	return s, nil
}

// EnterShared keeps a shared hold from ending, or fails with a *safefile.InUseError. Its
// members may all be dead: the caller must check, and then Confirm or Leave.
func (l *Lock) EnterShared(holder *record.Holder) (*Shared, error) {
	gateLock, err := l.gate.EnterShared(holder.ID)
	if err != nil {
		return nil, err
	}
	ownHolds.add(holder.ID)
	return &Shared{Holder: *holder, file: l.file, gateLock: gateLock}, nil
}

// Confirm lets others see that this member has the gate. If it reports false,
// the gate was lost, and the caller must Leave.
func (s *Shared) Confirm() bool { return s.gateLock.Share() }

// Gate returns the locked gate.
func (s *Shared) Gate() *os.File { return s.gateLock.File() }

// Recorded returns the record in the lock file if it is this hold's, or else nil.
func (s *Shared) Recorded() *record.Holder {
	if named, _ := s.cache.Read(s.file.Path); named.Is(s.Holder.ID) {
		return named
	}
	return nil
}

// Displaced reports whether another implementation's live holder has got in.
func (s *Shared) Displaced() bool {
	named, _ := s.cache.Read(s.file.Path)
	return !named.Is(s.Holder.ID) && s.file.Live(named)
}

// Rewrite puts s.Holder in the lock file, unless another live holder has got in.
func (s *Shared) Rewrite() error { return s.file.Rewrite(s.Holder.ID, s.Holder.Encode()) }

// Leave gives the lock up, and lets the hold go on for the other members.
func (s *Shared) Leave() {
	ownHolds.remove(s.Holder.ID)
	s.gateLock.Close()
}

// Release ends the hold. The last member calls it in place of Leave.
func (s *Shared) Release() error {
	id := s.Holder.ID
	ownHolds.synchronize()
	defer ownHolds.remove(id)
	s.file.ClearDrafts(id)
	fileErr := s.file.Release(id, s.Holder.Encode(), nil)
	gateErr := s.gateLock.LeaveShared()
	return errors.Join(fileErr, gateErr)
}
