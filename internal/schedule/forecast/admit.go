package forecast

import (
	"slices"

	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/lock/share"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
)

// window is how far down the line a waiter may be and still pass the first.
// It keeps the cost of a hand-off from growing with the line.
const window = 32

// Admits reports whether the run with a ticket may join a shared hold now.
func (p Planner) Admits(holder *record.Holder, members []share.Listing, ticket *line.Ticket) bool {
	f := newForecast(holder, memberRows(members))
	mayStartBehind := func(ahead []Row) bool {
		f.Line = slices.Concat(ahead, []Row{newRow("", ticket.Note())})
		f.schedule()
		return f.Line[len(ahead)].Start.Waits == plan.MayStart
	}
	// A run that would not fit even if it were first need not walk the line.
	if len(members) == 0 || !mayStartBehind(nil) {
		return false
	}
	var ahead []Row
	for waiter := range f.withoutRunning(ticket.Ahead()) {
		ahead = append(ahead, waiterRow(waiter))
		if len(ahead) >= window {
			return false
		}
	}
	return len(ahead) == 0 || mayStartBehind(ahead)
}

// RingThoseWhoFit wakes each waiter that may join a holder's shared hold now.
// Whoever changes the members calls it.
func (p Planner) RingThoseWhoFit(holder *record.Holder) {
	f := newForecast(holder, p.Running(holder))
	full := slices.ContainsFunc(f.Running, func(r Row) bool { return r.Job.Slots <= len(f.Running) })
	if full {
		return
	}
	var waiters []line.Waiter
	for waiter := range f.withoutRunning(line.Of(p.LockPath).Waiters()) {
		waiters = append(waiters, waiter)
		f.Line = append(f.Line, waiterRow(waiter))
		if len(waiters) == window {
			break
		}
	}
	f.schedule()
	for i, row := range f.Line {
		if row.Start.Waits == plan.MayStart {
			waiters[i].Ring(line.Look)
		}
	}
}
