package explain

import (
	"fmt"
	"slices"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/lock/steps"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/text"
)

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

// idleNotes has a sentence for each holder that says that its command is idle.
func idleNotes(f *forecast.Forecast, lockPath string) (notes []string) {
	for _, row := range f.Running {
		if row.Terms.IdleSinceMs != 0 {
			idleFor := f.Now.Sub(time.UnixMilli(row.Terms.IdleSinceMs))
			notes = append(notes, Idle(nameHolder(row), idleFor, waitingSteps(lockPath, row)))
		}
	}
	return notes
}

func waitingSteps(lockPath string, holder forecast.Row) int {
	if !record.SafeInPath(holder.ID) {
		return 0
	}
	return steps.Of(lockPath, holder.ID).Waiting()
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
	case plan.KeptPlace:
		return "the first in line would delay a run that gave up a moment ago, whose place is kept for its retry"
	case plan.WindingDown:
		return "the shared hold is winding down, to give other implementations a turn"
	}
	return ""
}
