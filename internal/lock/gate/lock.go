package gate

import (
	"errors"
	"io/fs"
	"os"

	"github.com/heavylock/heavy-lock/internal/failpoint"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/filelock"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// A Lock is one run's kernel lock on the gate. A shared one keeps out every run
// that is alone, of any build. Only a run that has the gate to itself unlinks it.
//
// A nil Lock stands for a file system without flock. It cannot be shared, and
// leaving it does nothing.
type Lock struct {
	file      *os.File
	publisher *record.Publisher // nil unless this run wrote its record into the gate
}

// writeCopy lets others see the lock, and then writes the owner's record into the
// gate. If the write fails, it leaves the gate.
func (l *Lock) writeCopy(id string, data []byte) error {
	filelock.Announce(l.file)
	if _, err := l.file.Write(data); err != nil {
		return errors.Join(err, l.Leave())
	}
	l.publisher = record.NewPublisher(l.file, data)
	failpoint.Reach(id, "entered the gate")
	return nil
}

// Publish puts an activity at the end of the gate's copy. It may be called beside Leave,
// after which it does nothing.
func (l *Lock) Publish(activity record.Activity) {
	if l != nil {
		l.publisher.Publish(activity)
	}
}

// Leave gives up an exclusive lock. It unlinks the gate while that is still
// locked, so that whoever locks this file next can tell that it is no longer the gate.
func (l *Lock) Leave() error {
	if l == nil {
		return nil
	}
	defer filelock.Close(l.file)
	if !filelock.InPlace(l.file) {
		return nil
	}
	err := safefile.Remove(l.file.Name())
	if errors.Is(err, fs.ErrPermission) {
		return nil // a gate that root left in a folder such as /tmp is used as it is
	}
	return safefile.UnlessMissing(err)
}

// File returns the locked file, or nil. A process that inherits it keeps the
// gate shut if this one dies.
func (l *Lock) File() *os.File {
	if l == nil {
		return nil
	}
	return l.file
}

// Share makes the lock a shared one that others can see. It reports false if
// another run got in during the change, and then the caller must call Close.
func (l *Lock) Share() bool {
	if l == nil {
		return false
	}
	filelock.AnnounceShared(l.file)
	err := filelock.TryShared(l.file)
	return err == nil && filelock.InPlace(l.file)
}

// Close gives up a shared lock, and leaves the gate to the other members.
func (l *Lock) Close() {
	if l != nil {
		filelock.Close(l.file)
	}
}

// LeaveShared gives up a shared lock, and unlinks the gate if nobody else has it.
// It unlocks and locks again to find that out, because an upgrade that fails
// keeps the lock on some systems and drops it on others.
func (l *Lock) LeaveShared() error {
	filelock.Unlock(l.file)
	if err := filelock.Try(l.file); err != nil {
		return l.file.Close()
	}
	return l.Leave()
}
