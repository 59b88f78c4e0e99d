// Package forecast says when the holds will end and the waiters start. It
// gathers what the runs have said and what the history knows, for the package
// plan, and words the result.
package forecast

import (
	"math"
	"time"

	"github.com/heavylock/heavy-lock/internal/line"
	"github.com/heavylock/heavy-lock/internal/plan"
	"github.com/heavylock/heavy-lock/internal/record"
	"github.com/heavylock/heavy-lock/internal/share"
)

// reach is the most waiters that an estimate looks through. Past it, errors add
// up to a guess.
const reach = 100

// A Row is a hold or a waiter, as it describes itself and as it is planned.
type Row struct {
	ID string
	record.Waiter
	Plan  plan.Run
	Start plan.Start // of a waiter
}

// newRow plans a run by its terms.
func newRow(id string, w record.Waiter) Row {
	t := w.Terms
	span := func(ms int64) time.Duration { return time.Duration(min(ms, 1<<36)) * time.Millisecond }
	return Row{ID: id, Waiter: w, Plan: plan.Run{
		Slots: int(min(t.Slots, math.MaxInt32)), Budget: t.Budget, Need: t.Need, Use: t.Use,
		Usual: span(t.UsualMs), Longest: span(t.LongestMs), Began: w.Since,
	}}
}

// placed plans a waiter. One whose note cannot be read counts as alone.
func placed(place line.Place) Row {
	w, _ := place.Waiter()
	row := newRow(place.ID, w)
	row.Plan.Stopped = place.Stopped
	return row
}

// End returns when a hold is expected to end, or the zero time.
func (r Row) End() time.Time {
	if r.Plan.Usual == 0 {
		return time.Time{}
	}
	return r.Since.Add(r.Plan.Usual)
}

// Running returns the members of the hold on a lock file, or its one holder.
func Running(path string, holder *record.Holder) []Row {
	if holder == nil {
		return nil
	}
	if holder.Terms.Shares() {
		if members := share.Of(path).Members(); len(members) > 0 {
			return memberRows(members)
		}
	}
	row := newRow(holder.ID, holder.Note())
	row.Plan.Slots = 0 // a shared hold that has no member left is about to end
	return []Row{row}
}

func memberRows(members []share.Note) (rows []Row) {
	for _, m := range members {
		rows = append(rows, newRow(m.ID, m.Waiter))
	}
	return rows
}
