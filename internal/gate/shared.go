package gate

import (
	"os"

	"github.com/heavylock/heavy-lock/internal/filelock"
	"github.com/heavylock/heavy-lock/internal/record"
)

// A shared lock keeps out every run that is alone, of any release, for as long
// as one member lives. Only a run that has the gate to itself unlinks it.

// Join takes a shared lock on a gate that has the record with an id, or fails
// with a *record.InUseError. Nobody sees the lock until [Pass.Share].
func (g *Gate) Join(id string) (*Pass, error) {
	file, err := record.Open(g.Path, os.O_RDONLY)
	if err != nil {
		return nil, &record.InUseError{Path: g.Path} // the next look says what is wrong
	}
	if record.SafeInPath(id) && filelock.TryShared(file) == nil && filelock.InPlace(file) {
		if owner, _ := g.cache.Holder(file); owner.Is(id) {
			return &Pass{file}, nil
		}
	}
	filelock.Close(file)
	return nil, &record.InUseError{Path: g.Path}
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
