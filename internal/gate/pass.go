package gate

import (
	"errors"
	"io/fs"
	"os"

	"github.com/heavylock/heavy-lock/internal/filelock"
	"github.com/heavylock/heavy-lock/internal/record"
	"github.com/heavylock/heavy-lock/internal/step"
)

// A Pass is one run's lock on the gate. A shared one keeps out every run that is
// alone, of any release. Only a run that has the gate to itself unlinks it.
type Pass struct{ file *os.File }

// sign writes the copy, and leaves the gate if it cannot.
func (p *Pass) sign(id string, data []byte) error {
	filelock.Show(p.file)
	if _, err := p.file.Write(data); err != nil {
		return errors.Join(err, p.Leave())
	}
	step.Reach(id, "entered the gate")
	return nil
}

// Leave unlinks the gate while it is still locked, so that whoever locks this
// file next can tell that it is no longer the gate.
func (p *Pass) Leave() error {
	if p == nil {
		return nil
	}
	defer filelock.Close(p.file)
	if !filelock.InPlace(p.file) {
		return nil
	}
	// A gate that root left in a folder such as /tmp is used, and left, as it is.
	if err := record.Remove(p.file.Name()); !errors.Is(err, fs.ErrPermission) {
		return record.UnlessMissing(err)
	}
	return nil
}

// File returns the locked file, or nil. A process that inherits it keeps the
// gate shut if this one dies.
func (p *Pass) File() *os.File {
	if p == nil {
		return nil
	}
	return p.file
}

// Share makes the pass a shared one that others can see. It reports false if
// another run got in between, and so the gate is lost.
func (p *Pass) Share() bool {
	if p == nil {
		return false
	}
	filelock.ShowShared(p.file)
	return filelock.TryShared(p.file) == nil && filelock.InPlace(p.file)
}

// Drop gives up a shared pass, and leaves the gate to the other members.
func (p *Pass) Drop() {
	if p != nil {
		filelock.Close(p.file)
	}
}

// LeaveShared gives up a shared pass, and unlinks the gate if nobody else has
// it. An upgrade would not tell: on some systems one that fails keeps the lock,
// and on others drops it.
func (p *Pass) LeaveShared() error {
	if filelock.Unlock(p.file); filelock.Try(p.file) != nil {
		return p.file.Close()
	}
	return p.Leave()
}
