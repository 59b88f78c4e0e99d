package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/text"
)

// Advice returns what a waiter is told beyond rule 9: that the holder may be hung,
// or else its place, its estimate and what the line waits for. A waiter that is
// next, and of which nothing more is known, gets "".
// The waiter is the last in the forecast's line, with some others ahead.
func Advice(f *forecast.Forecast, ahead int, pace plan.Pace) string {
	if warning := hungWarning(f, pace); warning != "" {
		return warning
	}
	var details []string
	if len(f.Line) > 0 && len(f.Running) > 0 {
		if start := f.Line[len(f.Line)-1].Start; !start.At.IsZero() {
			details = append(details, "expected to start "+text.In(start.At.Sub(f.Now), start.AtLeast))
		}
	}
	if why := whyFirstWaits(f); why != "" {
		details = append(details, why)
	}
	if idle := idleRemarks(f); len(idle) > 0 {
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
			return Hung(nameHolder(row), row.Job.Usual, ran)
		}
	}
	return ""
}

// idleRemarks has a sentence for each holder that says that its command is idle.
func idleRemarks(f *forecast.Forecast) (remarks []string) {
	for _, row := range f.Running {
		if row.Terms.IdleSinceMs != 0 {
			idleFor := f.Now.Sub(time.UnixMilli(row.Terms.IdleSinceMs))
			remarks = append(remarks, Idle(nameHolder(row), idleFor, row.WaitingSteps))
		}
	}
	return remarks
}

// firstWaiter returns the first in line that is not stopped, and why it waits. The
// reason is MayStart if there is nothing to explain: nobody waits, or neither that
// waiter nor the holder shares.
func firstWaiter(f *forecast.Forecast) (forecast.Row, plan.Reason) {
	i := slices.IndexFunc(f.Planned(), func(r forecast.Row) bool { return r.Start.Waits != plan.Paused })
	if i < 0 || f.Opened.IsZero() && !f.Line[i].Terms.Shares() {
		return forecast.Row{}, plan.MayStart
	}
	return f.Line[i], f.Line[i].Start.Waits
}

const holderIsAlone = "the holder runs alone"

// whyFirstWaits words the reason of firstWaiter, or returns "".
func whyFirstWaits(f *forecast.Forecast) string {
	first, reason := firstWaiter(f)
	budget := first.Job.Budget
	var taken, notYetUsed int64
	for _, row := range f.Running {
		budget = min(budget, row.Job.Budget)
		taken += row.Job.Weight()
		notYetUsed += row.Job.Weight() - row.Job.Use
	}
	needs := "the first in line needs " + text.Size(first.Job.Need)
	switch reason {
	case plan.BesideAlone:
		return holderIsAlone
	case plan.IsAlone:
		return "the first in line must run alone"
	case plan.NoSlot:
		return fmt.Sprintf("the first in line has no slot beside the %d running", len(f.Running))
	case plan.OverBudget:
		return fmt.Sprintf("%s, and %s of the budget of %s is taken", needs, text.Size(taken), text.Size(budget))
	case plan.NoMemory:
		return fmt.Sprintf("%s, and the machine has %s to spare", needs, text.Size(max(0, f.Machine.Available-notYetUsed)))
	case plan.UnderPressure:
		return "the machine's memory is under pressure, so no run starts beside another"
	case plan.NoProcessors:
		return fmt.Sprintf("the first in line keeps %.1f of %.3g processors busy, and the running commands leave too few", first.Job.Load, first.Job.Processors)
	case plan.KeptPlace:
		return "the first in line would delay a run that gave up a moment ago, whose place is kept for its retry"
	case plan.WindingDown:
		return "the shared hold is winding down, to give other implementations a turn"
	}
	return ""
}
