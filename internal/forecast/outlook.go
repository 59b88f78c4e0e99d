package forecast

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/heavylock/heavy-lock/internal/history"
	"github.com/heavylock/heavy-lock/internal/line"
	"github.com/heavylock/heavy-lock/internal/memory"
	"github.com/heavylock/heavy-lock/internal/plan"
	"github.com/heavylock/heavy-lock/internal/record"
	"github.com/heavylock/heavy-lock/internal/report"
	"github.com/heavylock/heavy-lock/internal/text"
)

// An Outlook is the lock and its line at one moment.
type Outlook struct {
	Now           time.Time
	Running, Line []Row

	opened    time.Time // when the hold began, if it is shared
	available int64
}

func newOutlook(holder *record.Holder, running []Row) *Outlook {
	o := &Outlook{Now: time.Now(), Running: running}
	if holder != nil && holder.Terms.Shares() {
		o.opened = holder.StartedAt
	}
	return o
}

// Survey returns the outlook of a lock file, with a holder that may be nil.
func Survey(path string, holder *record.Holder, store history.Store) *Outlook {
	o := newOutlook(holder, Running(path, holder))
	for place := range o.waiting(line.Of(path).Places()) {
		if row := placed(place); row.PID != 0 {
			o.Line = append(o.Line, row)
		}
	}
	o.recall(store)
	o.schedule()
	return o
}

// waiting leaves out the holder or the members, whose tickets stay in the line for a moment.
func (o *Outlook) waiting(places iter.Seq[line.Place]) iter.Seq[line.Place] {
	return func(yield func(line.Place) bool) {
		for place := range places {
			if !slices.ContainsFunc(o.Running, func(r Row) bool { return r.ID == place.ID }) && !yield(place) {
				return
			}
		}
	}
}

func (o *Outlook) planned() []Row { return o.Line[:min(len(o.Line), reach+1)] }

// recall asks the history about the runs that are alone. Those that share have
// said all in their terms, so that every run makes the same plan.
func (o *Outlook) recall(store history.Store) {
	var rows []*Row
	var keys []int64
	for _, group := range [][]Row{o.Running, o.planned()} {
		for i := range group {
			if row := &group[i]; store != "" && !row.Terms.Shares() {
				if row.Terms.Key == 0 { // an older release, or another implementation
					row.Terms.Key = history.Identify(row.Command, row.Cwd).Key
				}
				rows, keys = append(rows, row), append(keys, row.Terms.Key)
			}
		}
	}
	if len(rows) == 0 {
		return
	}
	costs := history.Costs(store, keys...)
	for _, row := range rows {
		cost := costs[row.Terms.Key]
		row.Plan.Usual, row.Plan.Longest, row.Plan.Need = cost.Usual(), cost.Longest, cmp.Or(row.Plan.Need, cost.Need())
	}
}

func (o *Outlook) schedule() {
	scene := plan.Scene{Now: o.Now, Opened: o.opened}
	for _, row := range o.Running {
		scene.Running = append(scene.Running, row.Plan)
	}
	for _, row := range o.planned() {
		if scene.Line = append(scene.Line, row.Plan); row.Terms.Shares() && o.available == 0 {
			o.available = memory.Available()
		}
	}
	scene.Available = o.available
	for i, start := range plan.Schedule(scene) {
		o.Line[i].Start = start
	}
}

// Hung returns a warning if a hold looks hung, or "".
func (o *Outlook) Hung(pace plan.Pace) string {
	for _, row := range o.Running {
		who := "the holder"
		if row.Terms.Shares() { // the record has the keeper's pid, which is no use to anyone
			who = fmt.Sprintf("the holder with pid %d", row.PID)
		}
		if ran := o.Now.Sub(row.Since); ran >= pace.HungAfter(row.Plan.Longest) {
			return report.Hung(who, row.Plan.Usual, ran)
		}
	}
	return ""
}

// Why says what the first in line waits for, or "" if nobody shares.
func (o *Outlook) Why() string {
	i := slices.IndexFunc(o.planned(), func(r Row) bool { return r.Start.Waits != plan.Paused })
	if i < 0 || o.opened.IsZero() && !o.Line[i].Terms.Shares() {
		return ""
	}
	first := o.Line[i].Plan
	budget, taken, promised := first.Budget, int64(0), int64(0)
	for _, r := range o.Running {
		budget, taken, promised = min(budget, r.Plan.Budget), taken+r.Plan.Weight(), promised+r.Plan.Weight()-r.Plan.Use
	}
	needs := "the first in line needs " + text.Size(first.Need)
	switch o.Line[i].Start.Waits {
	case plan.BesideAlone:
		return "the holder runs alone"
	case plan.IsAlone:
		return "the first in line must run alone"
	case plan.NoSlot:
		return fmt.Sprintf("the first in line has no slot beside the %d running", len(o.Running))
	case plan.OverBudget:
		return fmt.Sprintf("%s, and %s of the budget of %s is taken", needs, text.Size(taken), text.Size(budget))
	case plan.NoMemory:
		return fmt.Sprintf("%s, and the machine has %s to spare", needs, text.Size(max(0, o.available-promised)))
	case plan.WindingDown:
		return "the shared hold is winding down, to give other implementations a turn"
	}
	return ""
}
