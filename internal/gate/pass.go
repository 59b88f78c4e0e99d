package gate

import (
	"errors"
	"io/fs"
	"os"

	"github.com/heavylock/heavy-lock/internal/filelock"
	"github.com/heavylock/heavy-lock/internal/record"
	"github.com/heavylock/heavy-lock/internal/step"
)

// A Pass is one run's lock on the gate.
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
