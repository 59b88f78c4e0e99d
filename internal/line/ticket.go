package line

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/heavylock/heavy-lock/internal/record"
	"github.com/heavylock/heavy-lock/internal/step"
)

// A Ticket is one run's place in the line: a file that it keeps open, which shows
// that the run is alive.
type Ticket struct {
	line  Line
	id    string
	name  string
	owner record.Waiter
	chime *chime // nil until the run queues, or if it cannot
}

// Arrival returns the present moment, as the line orders it.
func Arrival() int64 { return monotonicNanos() }

// NewTicket fixes the place, and touches no file. A ticket that goes first has
// a plus sign for its leading zero, which every release sorts before a digit.
func NewTicket(l Line, id string, owner record.Waiter, arrival int64, first bool) *Ticket {
	name := fmt.Sprintf("%0*d-%d-%s", arrivalDigits, arrival, owner.PID, id)
	if first {
		name = "+" + name[1:]
	}
	return &Ticket{line: l, id: id, name: name, owner: owner}
}

// Ahead yields the places before this ticket's, as [Line.Places] does.
func (t *Ticket) Ahead() iter.Seq[Place] { return t.line.placesBefore(t.name) }

func (t *Ticket) path() string { return filepath.Join(t.line.folder, t.name) }

// RingAhead wakes the first waiter that stands between the ticket named after
// and this one, and returns its name, or "" if there is none. It is for a run
// that has seen the lock free.
func (t *Ticket) RingAhead(after string) string { return t.line.ringBetween(after, t.name, GoAhead) }

// First reports whether nobody waits ahead of this ticket.
func (t *Ticket) First() bool { return t.line.ringBetween("", t.name, 0) == "" }

// Post puts the ticket in the line if it is not there, at its old place if it
// was deleted. It reports whether it did: a bell may have been missed before.
func (t *Ticket) Post() bool {
	if t.chime != nil {
		if _, err := os.Lstat(t.path()); !record.Missing(err) {
			return false
		}
		t.Withdraw()
	}
	for range record.Retries {
		err := record.MakeSharedFolder(t.line.folder)
		if err == nil {
			if err = t.create(); err == nil {
				return true
			}
			t.Withdraw()
		}
		if !record.Missing(err) { // record.Missing: the last one out removed the folder
			break
		}
	}
	return false
}

// create opens the file under another name first: a ticket that nobody has
// open is taken for dead.
func (t *Ticket) create() (err error) {
	if t.chime, err = newChime(t.path() + newSuffix); err != nil {
		t.line.removeTicket(t.name) // a file that was made but not opened would stop the next try
		return err
	}
	step.Reach(t.id, "made a pipe")
	if err := record.Save(t.path()+noteSuffix, t.owner.Encode()); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	step.Reach(t.id, "wrote a note")
	return record.Rename(t.path()+newSuffix, t.path())
}

// Withdraw takes the ticket out of the line. The folder is left for the next Ring.
func (t *Ticket) Withdraw() {
	if t.chime != nil {
		t.line.removeTicket(t.name)
		t.chime.close()
		t.chime = nil
	}
}

// Sleep waits for the bell, for d to pass or for ctx to end, and returns the
// bell, if any.
func (t *Ticket) Sleep(ctx context.Context, d time.Duration) Bell {
	if t.chime != nil {
		return t.chime.listen(ctx, d)
	}
	pause(ctx, d)
	return 0
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
