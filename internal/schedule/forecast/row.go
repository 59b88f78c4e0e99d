package forecast

import (
	"math"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/lock/share"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
)

// A Row is one run in a forecast: what it says of itself, and how it is planned.
type Row struct {
	ID string
	record.Note
	Job   plan.Job
	Start plan.Start // only a waiter has one

	WaitingSteps int // of a run that has the lock, in a forecast that is made for people

	order string // a waiter's, in the line
}

// newRow plans a run by the terms in its note.
func newRow(id string, note record.Note) Row {
	terms := note.Terms
	job := plan.Job{
		Slots:      int(min(terms.Slots, math.MaxInt32)),
		Budget:     terms.Budget,
		Need:       terms.Need,
		Usual:      record.Duration(terms.UsualMs),
		Longest:    record.Duration(terms.LongestMs),
		Processors: terms.Processors,
		Load:       terms.Load,
		Length:     record.Duration(terms.LengthMs),
		Began:      note.Since,
		Use:        terms.Use,
	}
	return Row{ID: id, Note: note, Job: job}
}

// waiterRow reads a waiter's note. One whose note cannot be read counts as alone.
func waiterRow(waiter line.Waiter) Row {
	note, _ := waiter.Note()
	row := newRow(waiter.ID, note)
	row.Job.Stopped = waiter.Stopped
	row.order = waiter.Order()
	return row
}

func waiterRows(waiters []line.Waiter) (rows []Row) {
	for _, waiter := range waiters {
		rows = append(rows, waiterRow(waiter))
	}
	return rows
}

// ticketRow is the row of the run that asks.
func ticketRow(ticket *line.Ticket) Row {
	row := newRow("", ticket.Note())
	row.order = ticket.Order()
	return row
}

func memberRows(members []share.Listing) (rows []Row) {
	for _, member := range members {
		rows = append(rows, newRow(member.ID, member.Note))
	}
	return rows
}

// Running returns the members of a holder's shared hold, oldest first, or else
// the holder itself. For a nil holder it returns none.
func (p Planner) Running(holder *record.Holder) []Row {
	if holder == nil {
		return nil
	}
	if holder.Terms.Shares() {
		if members := share.Of(p.LockPath).Members(); len(members) > 0 {
			return memberRows(members)
		}
	}
	row := newRow(holder.ID, holder.Note())
	row.Job.Slots = 0 // a shared hold that has no member left is about to end
	return []Row{row}
}

// GaveWay returns the runs that have left the lock, and whose commands run on.
func (p Planner) GaveWay() []Row { return memberRows(share.GaveWay(p.LockPath).Members()) }

// ExpectedEnd returns when a run that has the lock should end by its usual time,
// or the zero time if it has none.
func (r Row) ExpectedEnd() time.Time {
	if r.Job.Usual == 0 {
		return time.Time{}
	}
	return r.Since.Add(r.Job.Usual)
}
