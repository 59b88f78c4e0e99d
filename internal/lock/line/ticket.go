package line

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/heavylock/heavy-lock/internal/failpoint"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// A Ticket is this run's place in the line. Once posted, it is a file that the
// run keeps open, which shows that the run is alive. It is for one goroutine at a time.
type Ticket struct {
	line     Line
	id       string
	name     string
	note     record.Note
	listener *listener // nil until the ticket is posted, or if it cannot be
}

// NewTicket fixes a run's place by its [Arrival], and touches no file. With first
// set, the place is ahead of every ticket without it.
func NewTicket(l Line, id string, note record.Note, arrival int64, first bool) *Ticket {
	name := fmt.Sprintf("%s-%d-%s", order(arrival, first), note.PID, id)
	return &Ticket{line: l, id: id, name: name, note: note}
}

// order returns the start of a ticket's name. One that goes first has a plus sign
// for its leading zero, which sorts before a digit.
func order(arrival int64, first bool) string {
	digits := fmt.Sprintf("%0*d", arrivalDigits, arrival)
	if first {
		return "+" + digits[1:]
	}
	return digits
}

// SetTerms changes what the run says of itself. For a moment its note is missing, and
// a reader takes it for a run that is alone, which lets nobody pass.
func (t *Ticket) SetTerms(terms record.Terms) {
	t.note.Terms = terms
	if t.Posted() {
		_ = safefile.Remove(t.path() + noteSuffix)
		_ = safefile.Save(t.path()+noteSuffix, t.note.Encode())
	}
}

func (t *Ticket) path() string { return filepath.Join(t.line.folder, t.name) }

// Order is as for [Waiter.Order].
func (t *Ticket) Order() string { return t.name[:arrivalDigits] }

// Note returns what the ticket's run says of itself.
func (t *Ticket) Note() record.Note { return t.note }

// Ahead yields the waiters before this ticket, as [Line.Waiters] does.
func (t *Ticket) Ahead() iter.Seq[Waiter] { return t.line.waitersBefore(t.name) }

// CountAhead returns how many tickets are before this one. It opens none, so it is
// cheap, and counts those of runs that are stopped or dead.
func (t *Ticket) CountAhead() int {
	names, _ := t.line.tickets()
	ahead, _ := slices.BinarySearch(names, t.name)
	return ahead
}

// Posted reports whether the ticket is in the line, and so hears its bell.
func (t *Ticket) Posted() bool { return t.listener != nil }

// RingAhead is for a run that has seen the lock free. It wakes the first waiter
// between the ticket named after and this one, and returns that ticket's name.
// If it returns "", it is this run's turn.
func (t *Ticket) RingAhead(after string) string { return t.line.ringBetween(after, t.name, GoAhead) }

// IsFirst reports whether nobody who could use a turn waits ahead of this ticket.
func (t *Ticket) IsFirst() bool { return t.line.ringBetween("", t.name, NoBell) == "" }

// Post puts the ticket in the line if it is not there, at its old place if it was
// deleted. It reports whether it did. If so, a bell may have been missed until
// now, and the caller must look at the lock again before it sleeps.
func (t *Ticket) Post() (posted bool) {
	if t.listener != nil {
		if _, err := os.Lstat(t.path()); !safefile.Missing(err) {
			return false
		}
		t.Withdraw()
	}
	// The last waiter to leave removes the folder, at any moment.
	for range safefile.Retries {
		err := t.create()
		if !safefile.Missing(err) {
			return err == nil
		}
	}
	return false
}

// create makes the ticket and its note, or leaves neither. It opens the ticket
// under another name first, since one that nobody has open is taken for dead.
func (t *Ticket) create() (err error) {
	if err := safefile.MakeSharedFolder(t.line.folder); err != nil {
		return err
	}
	t.listener, err = newListener(t.path() + newSuffix)
	if err != nil {
		t.line.removeTicket(t.name) // a file that was made but not opened would stop the next try
		return err
	}
	failpoint.Reach(t.id, "made a pipe")
	err = safefile.Save(t.path()+noteSuffix, t.note.Encode())
	if err == nil || errors.Is(err, fs.ErrExist) {
		failpoint.Reach(t.id, "wrote a note")
		err = safefile.Rename(t.path()+newSuffix, t.path())
	}
	if err != nil {
		t.Withdraw()
	}
	return err
}

// Withdraw takes the ticket out of the line. The folder is left for the next Ring.
func (t *Ticket) Withdraw() {
	if t.listener != nil {
		t.line.removeTicket(t.name)
		t.listener.close()
		t.listener = nil
	}
}

// Sleep waits for the bell, for d to pass or for ctx to end, and returns the
// bell or NoBell. A ticket that is not posted hears no bell.
func (t *Ticket) Sleep(ctx context.Context, d time.Duration) Bell {
	if t.listener != nil {
		return t.listener.listen(ctx, d)
	}
	pause(ctx, d)
	return NoBell
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
