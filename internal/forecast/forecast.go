// Package forecast says when the holds will end and the waiters start. It
// gathers what the runs have said and what the history knows, for the package
// plan, and words the result.
package forecast

import (
	"iter"
	"time"

	"github.com/heavylock/heavy-lock/internal/history"
	"github.com/heavylock/heavy-lock/internal/line"
	"github.com/heavylock/heavy-lock/internal/plan"
	"github.com/heavylock/heavy-lock/internal/record"
)

// Reach is the most waiters that an estimate looks through. Past it, errors add
// up to a guess.
const Reach = 100

// A Row is a hold or a waiter, as it describes itself and as it is planned.
type Row struct {
	record.Waiter
	Plan  plan.Run
	Start plan.Start // of a waiter
}

// End returns when a hold is expected to end, or the zero time.
func (r Row) End() time.Time {
	if r.Plan.Usual == 0 {
		return time.Time{}
	}
	return r.Since.Add(r.Plan.Usual)
}

// An Outlook is the lock and its line at one moment.
type Outlook struct {
	Now           time.Time
	Running, Line []Row
}

// Survey returns the outlook of a holder, which may be nil, and a line.
func Survey(holder *record.Holder, waiters []Row, store history.Store) Outlook {
	o := Outlook{Now: time.Now(), Line: waiters}
	if holder != nil {
		o.Running = []Row{{Waiter: holder.Note()}}
	}
	planned := o.Line[:min(len(o.Line), Reach+1)]
	recall(store, o.Running, planned)

	scene := plan.Scene{Now: o.Now}
	for i := range o.Running {
		o.Running[i].Plan.Began = o.Running[i].Since
		scene.Running = append(scene.Running, o.Running[i].Plan)
	}
	for _, row := range planned {
		scene.Line = append(scene.Line, row.Plan)
	}
	for i, start := range plan.Schedule(scene) {
		planned[i].Start = start
	}
	return o
}

// Rows reads the notes of some places.
func Rows(places iter.Seq[line.Place]) (rows []Row) {
	for place := range places {
		if w, ok := place.Waiter(); ok {
			rows = append(rows, Row{Waiter: w, Plan: plan.Run{Stopped: place.Stopped}})
		}
	}
	return rows
}

// recall fills in what the history knows of each row.
func recall(store history.Store, groups ...[]Row) {
	var rows []*Row
	var keys []int64
	for _, group := range groups {
		for i := range group {
			row := &group[i]
			if row.Terms.Key == 0 && store != "" { // an older release, or another implementation
				row.Terms.Key = history.Identify(row.Command, row.Cwd).Key
			}
			rows, keys = append(rows, row), append(keys, row.Terms.Key)
		}
	}
	if len(rows) == 0 {
		return
	}
	costs := store.Costs(keys...)
	for _, row := range rows {
		cost := costs[row.Terms.Key]
		row.Plan.Usual, row.Plan.Longest, row.Plan.Need = cost.Usual(), cost.Longest, cost.Need()
	}
}
