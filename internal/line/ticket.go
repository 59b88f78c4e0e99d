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

// A Ticket is one run's place in the line: a named pipe that it keeps open.
// The open pipe shows that the run is alive, and a byte in it is the bell.
type Ticket struct {
	line  Line
	id    string
	name  string
	owner record.Waiter
	pipe  *os.File // nil until the run queues, or if it cannot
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
func (t *Ticket) Ahead(holder *record.Holder) iter.Seq[Place] {
	return t.line.placesBefore(t.name, holder)
}

func (t *Ticket) path() string { return filepath.Join(t.line.folder, t.name) }

// RingAhead wakes the first waiter that stands between the ticket named after
// and this one, and returns its name, or "" if there is none.
func (t *Ticket) RingAhead(after string) string { return t.line.ringBetween(after, t.name, Look) }

// First reports whether nobody waits ahead of this ticket.
func (t *Ticket) First() bool { return t.line.ringBetween("", t.name, 0) == "" }

// Post puts the ticket in the line if it is not there, at its old place if it
// was deleted. It reports whether it did: a bell may have been missed before.
func (t *Ticket) Post() bool {
	if t.pipe != nil {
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

// create opens the pipe under another name first: a ticket that nobody has
// open is taken for dead.
func (t *Ticket) create() (err error) {
	if t.pipe, err = makePipe(t.path() + newSuffix); err != nil {
		return err
	}
	step.Reach(t.id, "made a pipe")
	if err := record.Save(t.path()+noteSuffix, t.owner.Encode()); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	step.Reach(t.id, "wrote a note")
	return os.Rename(t.path()+newSuffix, t.path())
}

// Withdraw takes the ticket out of the line. The folder is left for the next
// Ring: removing it is slow, and the command may be waiting to start.
func (t *Ticket) Withdraw() {
	t.line.removeTicket(t.name)
	if t.pipe != nil {
		_ = t.pipe.Close()
		t.pipe = nil
	}
}

// Sleep waits for the bell, for d to pass or for ctx to end, and returns
// the last bell, if any.
func (t *Ticket) Sleep(ctx context.Context, d time.Duration) Bell {
	pipe := t.pipe
	if pipe == nil || pipe.SetReadDeadline(time.Now().Add(d)) != nil {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
		return 0
	}
	defer context.AfterFunc(ctx, func() { _ = pipe.SetReadDeadline(time.Now()) })()
	var bells [512]byte
	n, _ := pipe.Read(bells[:])
	return Bell(bells[max(n-1, 0)])
}
