package lock

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/heavylock/heavy-lock/internal/failpoint"
	"github.com/heavylock/heavy-lock/internal/lock/gate"
	"github.com/heavylock/heavy-lock/internal/lock/protocol"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// Exclusive is the lock as a run has it that is alone.
type Exclusive struct {
	holder   record.Holder
	file     protocol.File
	data     []byte   // the bytes of the lock file
	linked   *os.File // the lock file, kept open for the release; may be nil
	gateLock *gate.Lock
}

// Take makes one attempt to take the lock for holder, whose StartedAt it sets.
// After a *safefile.InUseError, look again and then repeat the attempt.
func (l *Lock) Take(holder record.Holder) (taken *Exclusive, err error) {
	for range safefile.Retries {
		taken, err = l.takeInFolder(holder)
		if !safefile.Missing(err) {
			break
		}
		// Rule 1. Making the folder only after a failure spares every other run the check.
		folder, _ := filepath.Split(l.Path())
		if err := safefile.MakeFolders(folder, 0o777); safefile.UnlessMissing(err) != nil {
			return nil, err
		}
	}
	return taken, err
}

// takeInFolder enters the gate, and then applies rule 4 behind it.
func (l *Lock) takeInFolder(holder record.Holder) (*Exclusive, error) {
	holder.StartedAt = time.Now()
	data := holder.Encode()
	gateLock, err := l.gate.Enter(holder.ID, holder.Terms.AddTo(data))
	if err != nil {
		return nil, err
	}
	ownHolds.add(holder.ID)
	linked, err := l.file.Take(holder.ID, data)
	if err != nil {
		ownHolds.remove(holder.ID)
		return nil, errors.Join(err, gateLock.Leave())
	}
	return &Exclusive{
		holder:   holder,
		file:     l.file,
		data:     data,
		linked:   linked,
		gateLock: gateLock,
	}, nil
}

// Record returns what the lock file says, with the holder's terms.
func (e *Exclusive) Record() *record.Holder { return &e.holder }

// Files returns the locked gate, which is nil on a file system without flock.
func (e *Exclusive) Files() []*os.File { return []*os.File{e.gateLock.File()} }

// Publish tells the other runs what the holder's command is doing.
func (e *Exclusive) Publish(activity record.Activity) { e.gateLock.Publish(activity) }

// Release gives up the lock file and then the gate. It must be called once.
// Whatever it returns, the lock is no longer this run's, and the caller must
// wake the line.
func (e *Exclusive) Release() error {
	id := e.holder.ID
	ownHolds.synchronize()
	defer ownHolds.remove(id)
	fileErr := e.file.Release(id, e.data, e.linked)
	gateErr := e.gateLock.Leave()
	failpoint.Reach(id, "left the gate")
	return errors.Join(fileErr, gateErr)
}
