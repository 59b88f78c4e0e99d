// Package forecast connects the pure schedule of the package plan to the files.
// It gathers what the holders and the waiters have said of themselves, and what
// the history knows, and so says who may start and when.
package forecast

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/lock/steps"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/system/memory"
	"github.com/heavylock/heavy-lock/internal/text"
)

// Reach is the most waiters that an estimate looks through. Past it, errors add
// up to a guess.
const Reach = 100

// A Planner makes the forecasts for one lock. It keeps no state.
type Planner struct {
	LockPath string
	History  history.Store
}

// A Forecast is the lock and its line at one moment, with each waiter's start.
type Forecast struct {
	Now     time.Time
	Running []Row          // the holder, or each member, oldest first
	Line    []Row          // next first
	Opened  time.Time      // when the hold began, if it is shared
	Machine memory.Figures // zero if they did not matter

	present []string    // the orders of all the tickets that were seen, planned or not
	away    []line.Away // those who are expected back in the line, in order
}

// newForecast returns a forecast with an empty line. holder may be nil.
func newForecast(holder *record.Holder, running []Row) *Forecast {
	f := &Forecast{Now: time.Now(), Running: running}
	if holder != nil && holder.Terms.Shares() {
		f.Opened = holder.StartedAt
	}
	return f
}

// WholeLine returns the forecast for everyone who waits. holder may be nil.
func (p Planner) WholeLine(holder *record.Holder) *Forecast {
	f := newForecast(holder, p.Running(holder))
	for waiter := range f.withoutRunning(line.Of(p.LockPath).Waiters()) {
		if row := waiterRow(waiter); row.PID != 0 {
			f.Line = append(f.Line, row)
		}
	}
	f.addSteps(p.LockPath)
	f.addHistory(p.History)
	f.addAway(p)
	f.schedule()
	return f
}

// UpTo returns the forecast for the run with a ticket, whose row is the last in
// the line, and how many wait ahead of it. With more than Reach ahead, the
// forecast's line is empty.
func (p Planner) UpTo(holder *record.Holder, ticket *line.Ticket) (f *Forecast, ahead int) {
	f = newForecast(holder, p.Running(holder))
	waiters := slices.Collect(f.withoutRunning(ticket.Ahead()))
	if len(waiters) <= Reach {
		f.Line = append(waiterRows(waiters), ticketRow(ticket))
	}
	f.addSteps(p.LockPath)
	f.addHistory(p.History)
	f.addAway(p)
	f.schedule()
	return f, len(waiters)
}

// withoutRunning leaves out the holder or the members, whose tickets stay in the
// line for a moment.
func (f *Forecast) withoutRunning(waiters iter.Seq[line.Waiter]) iter.Seq[line.Waiter] {
	return func(yield func(line.Waiter) bool) {
		for waiter := range waiters {
			f.present = append(f.present, waiter.Order())
			runs := slices.ContainsFunc(f.Running, func(r Row) bool { return r.ID == waiter.ID })
			if !runs && !yield(waiter) {
				return
			}
		}
	}
}

// Planned returns the waiters that have a Start: the rest are out of Reach.
func (f *Forecast) Planned() []Row { return f.Line[:min(len(f.Line), Reach+1)] }

// addSteps counts the waiting steps of each run that has the lock.
func (f *Forecast) addSteps(lockPath string) {
	for i, row := range f.Running {
		if record.SafeInPath(row.ID) {
			f.Running[i].WaitingSteps = steps.Of(lockPath, row.ID).Waiting()
		}
	}
}

// addHistory looks up the costs of the runs that are alone. Those that share have
// put theirs in their terms, so that every run makes the same plan.
func (f *Forecast) addHistory(store history.Store) {
	if store == "" {
		return
	}
	var rows []*Row
	var keys []int64
	for _, group := range [][]Row{f.Running, f.Planned()} {
		for i := range group {
			row := &group[i]
			if row.Terms.Shares() {
				continue
			}
			if row.Terms.Key == 0 { // it is another implementation, or keeps no history
				row.Terms.Key = history.Identify(text.Mask(row.Command), row.Cwd).Key
			}
			rows = append(rows, row)
			keys = append(keys, row.Terms.Key)
		}
	}
	if len(rows) == 0 {
		return
	}
	costs := store.Costs(keys...)
	for _, row := range rows {
		cost := costs[row.Terms.Key]
		row.Job.Usual = cost.Usual()
		row.Job.Longest = cost.Longest
		row.Job.Need = cmp.Or(row.Job.Need, cost.Need())
	}
}

// addAway looks for those who have just left the line from ahead of its planned
// waiters. They matter only beside a shared hold.
func (f *Forecast) addAway(p Planner) {
	if p.History == "" || f.Opened.IsZero() || len(f.Line) == 0 {
		return
	}
	last := f.Planned()[len(f.Planned())-1].order
	f.away = p.History.Places().Away(line.Of(p.LockPath), last, append(f.present, last))
}

// schedule sets the Start of each planned waiter.
func (f *Forecast) schedule() {
	scene := plan.Scene{Now: f.Now, Opened: f.Opened}
	for _, row := range f.Running {
		scene.Running = append(scene.Running, row.Job)
	}
	away := f.away
	var indexes []int // in scene.Line, of each planned waiter
	for _, row := range f.Planned() {
		for len(away) > 0 && away[0].Order < row.order {
			job := newRow("", record.Note{Terms: away[0].Terms}).Job
			job.Away = true
			scene.Line = append(scene.Line, job)
			away = away[1:]
		}
		indexes = append(indexes, len(scene.Line))
		scene.Line = append(scene.Line, row.Job)
		if row.Terms.Shares() && f.Machine == (memory.Figures{}) {
			f.Machine = memory.Now()
		}
	}
	scene.Available = f.Machine.Available // swap never admits a run
	scene.Pressure = plan.Pressure(f.Machine.PressureLevel)
	starts := plan.Schedule(scene)
	for i, index := range indexes {
		start := starts[index]
		if start.AtLeast && start.At.Sub(f.Now).Round(time.Second) <= time.Second { // which says nothing
			start = plan.Start{Waits: start.Waits}
		}
		f.Line[i].Start = start
	}
}
