// Package line keeps waiters in order, and wakes the one whose turn it is.
//
// The line only decides who tries next. So a failure here costs speed or
// order, and is never an error.
//
// Each system supplies Pollers, monotonicNanos, a chime for a ticket's owner to
// listen to, and a cord by which others ring it.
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

	"github.com/heavylock/heavy-lock/internal/proc"
	"github.com/heavylock/heavy-lock/internal/record"
)

const (
	newSuffix  = ".new"  // a ticket that its owner may not have opened yet
	noteSuffix = ".json" // who owns the ticket, for Inspect
	endOfLine  = "~"     // sorts after every ticket

	arrivalDigits = 20
)

// A Line is the folder <lock>.queue.
type Line struct{ folder string }

// Of returns the line for a lock file.
func Of(lock string) Line { return Line{lock + ".queue"} }

// A Bell is the byte that wakes a waiter. Its zero value is silence.
type Bell byte

// Any other byte counts as Look, which is all that the first release rings.
const (
	Look         Bell = '\n' // something has changed
	GoAhead      Bell = 't'  // the lock is free, and the waiter is first
	Released     Bell = 'r'  // the same, from the holder
	ReleasedLong Bell = 'p'  // the same, but pollers are owed a pause
)

// GivesTurn reports whether the bell says that nobody is ahead.
func (b Bell) GivesTurn() bool { return b == GoAhead || b == Released || b == ReleasedLong }

// Ring wakes the first waiter.
func (l Line) Ring(bell Bell) { l.ringBetween("", endOfLine, bell) }

// A Place is a live ticket.
type Place struct {
	ID      string
	Stopped bool
	path    string
}

// Ring wakes the ticket's owner.
func (p Place) Ring(bell Bell) {
	if cord, err := openBell(p.path); err == nil {
		cord.ring(bell)
		cord.close()
	}
}

// Waiter reads the note beside the ticket.
func (p Place) Waiter() (record.Waiter, bool) {
	note, _ := record.Read(p.path + noteSuffix)
	return record.DecodeWaiter(note)
}

// Places yields those in line, next first, and changes nothing. A run's ticket
// stays in the line for a moment after it has the lock.
func (l Line) Places() iter.Seq[Place] { return l.placesBefore(endOfLine) }

func (l Line) placesBefore(before string) iter.Seq[Place] {
	return func(yield func(Place) bool) {
		names, _ := l.tickets()
		for _, name := range names {
			if name >= before {
				return
			}
			_, id, _ := parseTicket(name)
			if s := l.examine(name, 0); (s == waiting || s == stopped) &&
				!yield(Place{id, s == stopped, filepath.Join(l.folder, name)}) {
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

// tickets returns, in order, each name that a file in the line has before its
// suffix, and whether there is a line at all.
func (l Line) tickets() ([]string, bool) {
	folder, err := record.OpenFolder(l.folder)
	if err != nil {
		return nil, false
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	for i, name := range names {
		names[i] = strings.TrimSuffix(strings.TrimSuffix(name, noteSuffix), newSuffix)
	}
	slices.Sort(names)
	return slices.Compact(names), true
}

// A standing is what a look at one ticket tells of its owner.
type standing int

const (
	absent  standing = iota // not in line yet, or the file is not a ticket
	dead                    // its files can go
	stopped                 // keeps its place, but cannot use a turn
	waiting
)

// examine judges one ticket, and with a bell wakes an owner that is waiting.
func (l Line) examine(name string, ring Bell) standing {
	pid, _, ok := parseTicket(name)
	if !ok {
		return absent
	}
	path := filepath.Join(l.folder, name)
	bell, err := openBell(path)
	switch {
	case err == nil:
		defer bell.close()
	case errors.Is(err, errNotATicket):
		return absent
	case errors.Is(err, errNobody):
		return dead
	case proc.Gone(pid) && !joining(path): // a pid from another namespace only looks gone
		return dead
	case record.Missing(err):
		return absent
	}
	if state, _ := proc.Stat(pid); state.Stopped && !foreign(path) {
		return stopped
	}
	if ring != 0 && err == nil {
		bell.ring(ring)
	}
	return waiting
}

var (
	errNotATicket = errors.New("not a ticket")
	errNobody     = errors.New("nobody has the ticket open")
)

// joining reports whether a live run is putting a ticket at path, or just has.
func joining(path string) bool {
	return slices.ContainsFunc([]string{path + newSuffix, path}, func(path string) bool {
		bell, err := openBell(path)
		if err == nil {
			bell.close()
		}
		return err == nil
	})
}

func foreign(path string) bool {
	w, _ := Place{path: path}.Waiter()
	return w.Terms.Foreign()
}

// ringBetween wakes the first waiter between two places in the line, and returns
// its ticket, or "" if there is none. It clears the dead away as it goes.
func (l Line) ringBetween(after, before string, bell Bell) string {
	names, removable := l.tickets()
	for _, name := range names {
		if name <= after || name >= before {
			removable = false
			continue
		}
		switch l.examine(name, bell) {
		case waiting:
			return name
		case dead:
			l.removeTicket(name)
		}
	}
	if removable {
		_ = syscall.Rmdir(l.folder) // fails unless it is empty
	}
	return ""
}

// removeTicket removes the files of one name that are what a waiter makes.
func (l Line) removeTicket(name string) {
	for _, suffix := range []string{"", noteSuffix, newSuffix} {
		path := filepath.Join(l.folder, name+suffix)
		info, err := os.Lstat(path)
		if err == nil && (info.Mode().Type() == fs.ModeNamedPipe || info.Mode().IsRegular() && info.Size() <= record.MaxSize) {
			_ = record.Remove(path)
		}
	}
}
