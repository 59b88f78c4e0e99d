// Package lock answers who has the lock, and makes single attempts to take it.
// It puts the lock file of the package protocol behind the kernel lock of the
// package gate. It never waits, and knows nothing of whose turn it is.
package lock

import (
	"github.com/heavylock/heavy-lock/internal/lock/gate"
	"github.com/heavylock/heavy-lock/internal/lock/protocol"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/filelock"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// A Lock is a lock file and its gate. It caches what it reads, so it is for one
// goroutine at a time.
type Lock struct {
	file  protocol.File
	gate  gate.Gate
	cache record.Cache
}

// New returns the lock at an absolute path. It touches no file.
func New(path string) *Lock {
	file := protocol.File{Path: path, Ours: ownHolds.has}
	return &Lock{
		file: file,
		gate: gate.Gate{Path: path + ".gate", ClearAfter: file.ClearAfter},
	}
}

// OnKept has a function told where the file now is, if an attempt finds somebody's data at
// the lock's path and moves it aside.
func (l *Lock) OnKept(tell func(path string)) { l.file.Kept = tell }

// Path is the lock file.
func (l *Lock) Path() string { return l.file.Path }

// A View is the lock as seen from outside the gate.
type View struct {
	Holder *record.Holder // live, or nil if the lock is free
	Gated  bool           // the holder has the gate, so it is ours and will wake the line
	Stale  bool           // the lock is free, but a dead holder's file is there
}

// IsShared reports whether the lock is held by a shared hold, which others may enter.
func (v View) IsShared() bool { return v.Gated && v.Holder.Terms.Shares() }

// Look returns who holds the lock. It changes no file and takes no lock, so the
// answer may be out of date at once.
func (l *Lock) Look() (View, error) {
	named, err := l.cache.Read(l.Path())
	if safefile.UnlessMissing(err) != nil {
		return View{}, err
	}
	fileExists := err == nil
	inGate, ended, err := l.gateOwner()
	switch {
	case err != nil:
		return View{}, err
	case inGate != nil && named.Is(inGate.ID):
		holder := *named // in a shared hold, the lock file is newer than the copy
		holder.Terms = inGate.Terms
		return View{Holder: &holder, Gated: true}, nil
	case named != nil && !ended.Is(named.ID) && l.file.Live(named):
		return View{Holder: named}, nil
	case inGate != nil: // its lock file is deleted, displaced or not yet linked
		return View{Holder: inGate, Gated: true}, nil
	}
	return View{Stale: fileExists}, nil
}

// gateOwner returns the record in the gate, either as that of a live run or as
// that of one that has ended. The kernel's answer outlasts a stepped clock and
// crosses pid namespaces, so rule 3 decides only where the kernel gives none.
func (l *Lock) gateOwner() (live, ended *record.Holder, err error) {
	owner, state, err := l.gate.Owner()
	switch {
	case state == filelock.Free:
		return nil, owner, err
	case state == filelock.Held || l.file.Live(owner):
		return owner, nil, err
	}
	return nil, nil, err
}

// PIDIsValid reports whether a holder's pid names that very holder here, so that
// its process may be watched or measured.
func (l *Lock) PIDIsValid(h *record.Holder) bool { return !h.Terms.Foreign() && l.file.Live(h) }

// StartTimeMatches applies rule 3 alone, whatever namespace the holder's terms give.
func (l *Lock) StartTimeMatches(h *record.Holder) bool { return l.file.Live(h) }

// HolderWithID returns the holder if it has an id, as rule 7 asks, or else nil.
// It leaves a file that cannot be read for the attempt that follows to report.
func (l *Lock) HolderWithID(id string) *record.Holder {
	holder, ended, _ := l.gateOwner()
	if !holder.Is(id) {
		holder, _ = l.cache.Read(l.Path())
	}
	if !holder.Is(id) || ended.Is(id) || l.file.ReleasedHere(holder) {
		return nil
	}
	return holder
}

// Tidy removes a reclaim folder that another implementation abandoned. If that
// fails, the next reclaim reports why.
func (l *Lock) Tidy() { _ = l.file.ExpireReclaimFolder() }
