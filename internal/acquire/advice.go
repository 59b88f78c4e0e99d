package acquire

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/system/proc"
	"github.com/heavylock/heavy-lock/internal/text"
)

// advice returns what a waiter is told beyond rule 9: that the holder may be hung,
// or else its place, its estimate and what the line waits for. A waiter that is
// next, and of which nothing more is known, gets "".
func (r *Run) advice() string {
	f, ahead := r.planner.UpTo(r.view.Holder, r.ticket)
	if warning := hungWarning(f, r.req.Pace); warning != "" {
		return warning
	}
	var details []string
	if len(f.Line) > 0 && r.view.Holder != nil {
		if start := f.Line[len(f.Line)-1].Start; !start.At.IsZero() {
			details = append(details, "expected to start "+text.In(start.At.Sub(f.Now), start.AtLeast))
		}
	}
	if why := whyFirstWaits(f); why != "" {
		details = append(details, why)
	}

	if idle := idleNotes(f); len(idle) > 0 {
		details = append(details, idle[0])
	}

	place := fmt.Sprintf("%d ahead in line", ahead)
	if ahead == 0 {
		if len(details) == 0 {
			return ""
		}
		place = "next in line"
	}
	return strings.Join(append([]string{place}, details...), "; ")
}

// ancestorHint explains the wait if a holder is an ancestor of this process, or
// returns "". The run does not join that hold: the ancestor may be running other
// heavy work in it.
func (r *Run) ancestorHint() string {
	ancestors := slices.Collect(proc.Ancestors(os.Getpid()))
	for _, holder := range r.planner.Running(r.view.Holder) {
		if !holder.Terms.Foreign() && slices.Contains(ancestors, holder.PID) {
			return fmt.Sprintf("the holder, pid %d, is an ancestor of this run, so the wait may never end: "+
				"pass HEAVY_PROCESS_LOCK_ID and HEAVY_PROCESS_LOCK through the tools between them "+
				"(env -i, sudo and Turborepo's strict mode drop them), "+
				"or start this run after the hold begins", holder.PID)
		}
	}
	return ""
}

// nameHolder says which holder is meant. In a shared hold, that takes its pid.
func nameHolder(row forecast.Row) string {
	if row.Terms.Shares() {
		return fmt.Sprintf("the holder with pid %d", row.PID)
	}
	return "the holder"
}

// hungWarning returns a warning about the oldest holder that looks hung, or "".
func hungWarning(f *forecast.Forecast, pace plan.Pace) string {
	for _, row := range f.Running {
		if ran := f.Now.Sub(row.Since); ran >= pace.HungAfter(row.Job.Longest) {
			return holding.DescribeHung(nameHolder(row), row.Job.Usual, ran)
		}
	}
	return ""
}

// idleNotes has a sentence for each holder that says that its command is idle.
func idleNotes(f *forecast.Forecast) (notes []string) {
	for _, row := range f.Running {
		if row.Terms.IdleSinceMs != 0 {
			notes = append(notes, holding.DescribeIdle(nameHolder(row), f.Now.Sub(time.UnixMilli(row.Terms.IdleSinceMs))))
		}
	}
	return notes
}

// whyFirstWaits says what the first in line waits for. It returns "" if neither
// that waiter nor the holder shares, since then there is nothing to explain.
func whyFirstWaits(f *forecast.Forecast) string {
	i := slices.IndexFunc(f.Planned(), func(r forecast.Row) bool { return r.Start.Waits != plan.Paused })
	if i < 0 {
		return ""
	}
	first := f.Line[i]
	if f.Opened.IsZero() && !first.Terms.Shares() {
		return ""
	}
	budget := first.Job.Budget
	var taken, notYetUsed int64
	for _, row := range f.Running {
		budget = min(budget, row.Job.Budget)
		taken += row.Job.Weight()
		notYetUsed += row.Job.Weight() - row.Job.Use
	}
	needs := "the first in line needs " + text.Size(first.Job.Need)
	switch first.Start.Waits {
	case plan.BesideAlone:
		return holderIsAlone
	case plan.IsAlone:
		return firstIsAlone
	case plan.NoSlot:
		return fmt.Sprintf("the first in line has no slot beside the %d running", len(f.Running))
	case plan.OverBudget:
		return fmt.Sprintf("%s, and %s of the budget of %s is taken", needs, text.Size(taken), text.Size(budget))
	case plan.NoMemory:
		return fmt.Sprintf("%s, and the machine has %s to spare", needs, text.Size(max(0, f.Machine.Available-notYetUsed)))
	case plan.UnderPressure:
		return "the machine's memory is under pressure, so no run starts beside another"
	case plan.KeptPlace:
		return "the first in line would delay a run that gave up a moment ago, whose place is kept for its retry"
	case plan.WindingDown:
		return "the shared hold is winding down, to give other implementations a turn"
	}
	return ""
}
