// Package line keeps waiters in order, and wakes the one whose turn it is.
//
// Each waiter has a ticket in a folder beside the lock. A ticket's name gives its
// order, and the ticket is also the waiter's bell: others ring it to say that
// there is a reason to look at the lock again.
//
// The line only decides who tries next, and exclusion never depends on it. So a
// failure here costs speed or order, and is never an error.
//
// Each system supplies HasPollers, Arrival, a listener for a ticket's owner, and
// a ringer for everyone else.
package line

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/proc"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

const (
	newSuffix  = ".new"  // a ticket that its owner may not have opened yet
	noteSuffix = ".json" // the note of a ticket's owner
	endOfLine  = "~"     // sorts after every ticket

	arrivalDigits = 20
)

// A Line is the folder <lock>.queue, which exists only while somebody waits.
type Line struct{ folder string }

// Of returns the line for a lock file.
func Of(lock string) Line { return Line{folder: lock + ".queue"} }

// A Bell is the byte that wakes a waiter.
type Bell byte

// A byte that is not listed here counts as Look.
const (
	NoBell       Bell = 0
	Look         Bell = '\n' // something has changed
	GoAhead      Bell = 't'  // the lock is free, and the waiter is first
	Released     Bell = 'r'  // the same, from the holder that released it
	ReleasedLong Bell = 'p'  // the same, but implementations that poll are owed a pause
)

// SaysFirst reports whether the bell says that nobody is ahead.
func (b Bell) SaysFirst() bool { return b == GoAhead || b == Released || b == ReleasedLong }

// Ring wakes the first waiter that is not stopped.
func (l Line) Ring(bell Bell) { l.ringBetween("", endOfLine, bell) }

// RingAmong is [Line.Ring] for the waiters whose id is wanted. It opens no other's ticket.
func (l Line) RingAmong(wanted func(id string) bool, bell Bell) {
	names, _ := l.tickets()
	l.ringFirst(slices.DeleteFunc(names, func(name string) bool {
		_, id, _ := parseTicket(name)
		return !wanted(id)
	}), bell)
}

// Dissolve wakes every waiter, and removes the line, for which there is no more use.
func (l Line) Dissolve() {
	names, _ := l.tickets()
	for _, name := range names {
		Waiter{path: filepath.Join(l.folder, name)}.Ring(Look)
		l.removeTicket(name)
	}
	_ = syscall.Rmdir(l.folder)
}

// A Waiter is the owner of a live ticket, as others see it.
type Waiter struct {
	ID      string
	PID     int    // which may be from another pid namespace
	Stopped bool   // as after Ctrl-Z: it keeps its place, but cannot use a turn
	path    string // of its ticket
}

// Order sorts as the line does. It is the same for a run's ticket and its kept place.
func (w Waiter) Order() string { return filepath.Base(w.path)[:arrivalDigits] }

// Ring wakes the waiter, if it is still there.
func (w Waiter) Ring(bell Bell) {
	if r, err := openRinger(w.path); err == nil {
		r.ring(bell)
		r.close()
	}
}

// Note reads what the waiter says of itself, and reports whether it could.
func (w Waiter) Note() (record.Note, bool) {
	data, _ := safefile.Read(w.path + noteSuffix)
	return record.DecodeNote(data)
}

// Length returns the number of tickets, without asking whose owners live.
func (l Line) Length() int {
	names, _ := l.tickets()
	return len(names)
}

// Waiters yields those in line, next first, and changes nothing. A run's ticket
// stays in the line for a moment after it has the lock.
func (l Line) Waiters() iter.Seq[Waiter] { return l.waitersBefore(endOfLine) }

func (l Line) waitersBefore(before string) iter.Seq[Waiter] {
	return func(yield func(Waiter) bool) {
		names, _ := l.tickets()
		for _, name := range names {
			if name >= before {
				return
			}
			state := l.examine(name, NoBell)
			if state != waiting && state != stopped {
				continue
			}
			pid, id, _ := parseTicket(name)
			if !yield(Waiter{ID: id, PID: pid, Stopped: state == stopped, path: filepath.Join(l.folder, name)}) {
				return
			}
		}
	}
}

// parseTicket reads a ticket's name, <arrival>-<pid>-<id>.
func parseTicket(name string) (pid int, id string, ok bool) {
	parts := strings.SplitN(name, "-", 3)
	if len(parts) < 3 || len(parts[0]) != arrivalDigits {
		return 0, "", false
	}
	pid, err := strconv.Atoi(parts[1])
	return pid, parts[2], err == nil
}

// tickets returns the names in the line's folder, in order and without their
// suffixes, and whether the folder exists.
func (l Line) tickets() (names []string, exists bool) {
	folder, err := safefile.OpenFolder(l.folder)
	if err != nil {
		return nil, false
	}
	defer folder.Close()
	names, _ = folder.Readdirnames(0)
	for i, name := range names {
		names[i] = strings.TrimSuffix(strings.TrimSuffix(name, noteSuffix), newSuffix)
	}
	slices.Sort(names)
	return slices.Compact(names), true
}

// A ticketState is what a look at one ticket tells of its owner.
type ticketState int

const (
	absent  ticketState = iota // not in line yet, or the file is not a ticket
	dead                       // its files can go
	stopped                    // it keeps its place, but cannot use a turn
	waiting
)

// The errors with which openRinger tells of a ticket.
var (
	errNotATicket = errors.New("not a ticket")
	errNoListener = errors.New("nobody has the ticket open")
)

// examine judges one ticket. If its owner is waiting, it rings the bell, unless
// that is NoBell.
func (l Line) examine(name string, bell Bell) ticketState {
	pid, _, ok := parseTicket(name)
	if !ok {
		return absent
	}
	path := filepath.Join(l.folder, name)
	r, err := openRinger(path)
	switch {
	case err == nil:
		defer r.close()
	case errors.Is(err, errNotATicket):
		return absent
	case errors.Is(err, errNoListener):
		return dead
	case proc.Gone(pid) && !beingPosted(path): // a pid from another namespace only looks gone
		return dead
	case safefile.Missing(err):
		return absent
	}
	if state, _ := proc.Stat(pid); state.Stopped && !foreign(path) {
		return stopped
	}
	if bell != NoBell && err == nil {
		r.ring(bell)
	}
	return waiting
}

// beingPosted reports whether a live run is putting a ticket at path, or just has.
func beingPosted(path string) bool {
	for _, name := range []string{path + newSuffix, path} {
		if r, err := openRinger(name); err == nil {
			r.close()
			return true
		}
	}
	return false
}

// foreign reports whether the pid in a ticket's name is from another namespace.
func foreign(path string) bool {
	note, _ := Waiter{path: path}.Note()
	return note.Terms.Foreign()
}

// ringBetween wakes the first waiter between two names in the line, and returns
// its ticket's name, or "" if there is none. It clears dead tickets away as it
// goes, and the folder too if that leaves it empty.
func (l Line) ringBetween(after, before string, bell Bell) string {
	names, exists := l.tickets()
	all := len(names)
	names = slices.DeleteFunc(names, func(name string) bool { return name <= after || name >= before })
	rung := l.ringFirst(names, bell)
	if rung == "" && exists && len(names) == all {
		_ = syscall.Rmdir(l.folder) // fails unless it is empty
	}
	return rung
}

// ringFirst is ringBetween for a list of names, and leaves the folder.
func (l Line) ringFirst(names []string, bell Bell) string {
	for _, name := range names {
		switch l.examine(name, bell) {
		case waiting:
			return name
		case dead:
			l.removeTicket(name)
		}
	}
	return ""
}

// removeTicket removes a ticket's files. It spares anything of that name that a
// waiter cannot have made.
func (l Line) removeTicket(name string) {
	for _, suffix := range []string{"", noteSuffix, newSuffix} {
		path := filepath.Join(l.folder, name+suffix)
		info, err := os.Lstat(path)
		if err != nil {
			continue
		}
		isPipe := info.Mode().Type() == fs.ModeNamedPipe
		isSmallFile := info.Mode().IsRegular() && info.Size() <= safefile.MaxSize
		if isPipe || isSmallFile {
			_ = safefile.Remove(path)
		}
	}
}
