// Package lock puts the lock file behind its gate. It says who holds the two,
// and makes one attempt to take them. It never waits.
package lock

import (
	"errors"
	"path/filepath"
	"time"

	"github.com/heavylock/heavy-lock/internal/filelock"
	"github.com/heavylock/heavy-lock/internal/gate"
	"github.com/heavylock/heavy-lock/internal/lockfile"
	"github.com/heavylock/heavy-lock/internal/record"
)

// A Lock is a lock file and its gate, for one goroutine to look at.
type Lock struct {
	file  lockfile.File
	gate  gate.Gate
	cache record.Cache
}

// New returns the lock at an absolute path.
func New(path string) *Lock {
	file := lockfile.File{Path: path, Ours: claimed}
	return &Lock{file: file, gate: gate.Gate{Path: path + ".gate", ClearAfter: file.ClearAfter}}
}

// Path is the lock file.
func (l *Lock) Path() string { return l.file.Path }

// A View is the lock as seen from outside the gate.
type View struct {
	Holder *record.Holder // live, or nil
	Gated  bool           // the holder has the gate, and so will wake the line
	Stale  bool           // there is no holder, but there is a lock file
}

// Look changes no file and takes no lock.
func (l *Lock) Look() (View, error) {
	named, err := l.cache.Read(l.Path())
	if record.UnlessMissing(err) != nil {
		return View{}, err
	}
	present := err == nil
	inGate, over, err := l.gateHolder()
	switch {
	case err != nil:
		return View{}, err
	case inGate != nil && named.Is(inGate.ID):
		holder := *named // in a shared hold, it is newer than the copy
		holder.Terms = inGate.Terms
		return View{Holder: &holder, Gated: true}, nil
	case named != nil && !over.Is(named.ID) && l.file.Live(named):
		return View{Holder: named}, nil
	case inGate != nil: // its lock file is deleted, displaced or not yet linked
		return View{Holder: inGate, Gated: true}, nil
	}
	return View{Stale: present}, nil
}

// gateHolder returns the record in the gate, as that of a live run or of one
// that is over. The kernel's word outlasts a stepped clock and crosses pid
// namespaces, so rule 3 decides only where the kernel does not say.
func (l *Lock) gateHolder() (live, over *record.Holder, err error) {
	owner, showing, err := l.gate.Owner()
	switch {
	case showing == filelock.Free:
		return nil, owner, err
	case showing == filelock.Held || l.file.Live(owner):
		return owner, nil, err
	}
	return nil, nil, err
}

// Sees reports whether a holder's pid names that very holder here.
func (l *Lock) Sees(h *record.Holder) bool { return !h.Terms.Foreign() && l.file.Live(h) }

// Named returns the holder if it has an id, for rule 7. It leaves a file that
// cannot be read for the attempt that follows to report.
func (l *Lock) Named(id string) *record.Holder {
	holder, over, _ := l.gateHolder()
	if !holder.Is(id) {
		holder, _ = l.cache.Read(l.Path())
	}
	if !holder.Is(id) || over.Is(id) || l.file.ReleasedHere(holder) {
		return nil
	}
	return holder
}

// Take makes one attempt. It fails with a *record.InUseError if it should be
// repeated, starting with a new look.
func (l *Lock) Take(me record.Holder) (claim *Claim, err error) {
	for range record.Retries {
		if claim, err = l.takeInFolder(me); !record.Missing(err) {
			break
		}
		folder, _ := filepath.Split(l.Path())
		if err := record.MakeFolders(folder, 0o777); record.UnlessMissing(err) != nil { // rule 1
			return nil, err
		}
	}
	return claim, err
}

func (l *Lock) takeInFolder(me record.Holder) (*Claim, error) {
	me.StartedAt = time.Now()
	data := me.Encode()
	pass, err := l.gate.Enter(me.ID, me.Terms.AddTo(data))
	if err != nil {
		return nil, err
	}
	countClaim(me.ID, 1)
	linked, err := l.file.Take(me.ID, data)
	if err != nil {
		countClaim(me.ID, -1)
		return nil, errors.Join(err, pass.Leave())
	}
	return &Claim{Holder: me, file: l.file, data: data, linked: linked, pass: pass}, nil
}

// Tidy removes what is old enough to be nobody's. The next reclaim reports what
// is wrong with it.
func (l *Lock) Tidy() { _ = l.file.ExpireReclaimFolder() }

// TakeShared is [Lock.Take] for the first member of a hold.
func (l *Lock) TakeShared(holder record.Holder) (*Part, error) {
	claim, err := l.Take(holder)
	if err != nil {
		return nil, err
	}
	_ = claim.linked.Close()
	p := &Part{Holder: claim.Holder, file: l.file, pass: claim.pass}
	if !p.Confirm() { // whoever got in takes this hold for dead, and clears it away
		p.Drop()
		return nil, &record.InUseError{Path: l.gate.Path}
	}
	return p, nil
}

// Join keeps a shared hold from ending, or fails with a *record.InUseError. Its
// members may all be dead: the caller must check, and then Confirm or Drop.
func (l *Lock) Join(holder *record.Holder) (*Part, error) {
	pass, err := l.gate.Join(holder.ID)
	if err != nil {
		return nil, err
	}
	countClaim(holder.ID, 1)
	return &Part{Holder: *holder, file: l.file, pass: pass}, nil
}
