package forecast

import (
	"iter"
	"slices"

	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/lock/share"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
)

// window is how far down the line a waiter may be and still pass the first, not
// counting those that are stopped. It keeps the cost of a hand-off from growing
// with the line.
const window = 32

// front returns the first window waiters that could use a turn.
func (f *Forecast) front(waiters iter.Seq[line.Waiter]) (front []line.Waiter) {
	for waiter := range f.withoutRunning(waiters) {
		if waiter.Stopped {
			continue
		}
		front = append(front, waiter)
		if len(front) == window {
			break
		}
	}
	return front
}

// Admits reports whether the run with a ticket may enter a shared hold now.
func (p Planner) Admits(holder *record.Holder, members []share.Listing, ticket *line.Ticket) bool {
	if len(members) == 0 {
		return false
	}
	f := newForecast(holder, memberRows(members))
	self := ticketRow(ticket)
	// A run that would not fit even if it were first need not walk the line.
	f.Line = []Row{self}
	f.schedule()
	if f.Line[0].Start.Waits != plan.MayStart {
		return false
	}
	ahead := f.front(ticket.Ahead())
	if len(ahead) == window {
		return false
	}
	f.Line = append(waiterRows(ahead), self)
	f.addAway(p)
	f.schedule()
	return f.Line[len(ahead)].Start.Waits == plan.MayStart
}

// RingRelatives wakes the first few waiters whose command is of a family, so that they learn
// from a hold that has ended. More than could start would only slow those that can.
func (p Planner) RingRelatives(family int64, few int) {
	for _, waiter := range new(Forecast).front(line.Of(p.LockPath).Waiters()) {
		if note, _ := waiter.Note(); few > 0 && note.Terms.Family == family {
			waiter.Ring(line.Look)
			few--
		}
	}
}

// RingThoseWhoFit wakes each waiter that may enter a holder's shared hold now.
// Whoever changes the members calls it.
func (p Planner) RingThoseWhoFit(holder *record.Holder) {
	f := newForecast(holder, p.Running(holder))
	full := slices.ContainsFunc(f.Running, func(r Row) bool { return r.Job.Slots <= len(f.Running) })
	if full {
		return
	}
	// Those who are away are left out: a waiter that they hold back finds that out itself.
	waiters := f.front(line.Of(p.LockPath).Waiters())
	f.Line = waiterRows(waiters)
	f.schedule()
	for i, row := range f.Line {
		if row.Start.Waits == plan.MayStart {
			waiters[i].Ring(line.Look)
		}
	}
}
