package forecast

import (
	"iter"
	"slices"

	"github.com/heavylock/heavy-lock/internal/line"
	"github.com/heavylock/heavy-lock/internal/plan"
	"github.com/heavylock/heavy-lock/internal/record"
	"github.com/heavylock/heavy-lock/internal/share"
)

// window is how far down the line a waiter may be and still pass the first.
// It keeps the cost of a hand-off from growing with the line.
const window = 32

// Admits reports whether a run may join some members now.
func Admits(holder *record.Holder, members []share.Note, ahead iter.Seq[line.Place], me record.Waiter) bool {
	o := newOutlook(holder, memberRows(members))
	fitsLast := func(rows []Row) bool {
		o.Line = slices.Concat(rows, []Row{newRow("", me)})
		o.schedule()
		return o.Line[len(rows)].Start.Waits == plan.MayStart
	}
	if len(members) == 0 || !fitsLast(nil) { // most polls end here, with no walk of the line
		return false
	}
	var rows []Row
	for place := range o.waiting(ahead) {
		if rows = append(rows, placed(place)); len(rows) >= window {
			return false
		}
	}
	return len(rows) == 0 || fitsLast(rows)
}

// RingThoseWhoFit wakes each waiter that may join a shared hold now.
func RingThoseWhoFit(path string, holder *record.Holder) {
	o := newOutlook(holder, Running(path, holder))
	if slices.ContainsFunc(o.Running, func(r Row) bool { return r.Plan.Slots <= len(o.Running) }) {
		return
	}
	var places []line.Place
	for place := range o.waiting(line.Of(path).Places()) {
		if places, o.Line = append(places, place), append(o.Line, placed(place)); len(places) == window {
			break
		}
	}
	o.schedule()
	for i, row := range o.Line {
		if row.Start.Waits == plan.MayStart {
			places[i].Ring(line.Look)
		}
	}
}
