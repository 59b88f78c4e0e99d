package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/text"
)

// Facts are what a look at the lock has found, beyond its forecast.
type Facts struct {
	Stopped      []forecast.Row // the holders that are
	HolderIsOurs bool           // it is of this implementation
	AskerShares  bool           // the one who asks would share
	UnderCI      bool
}

// StatusRemarks returns the sentences that explain a forecast to people.
func StatusRemarks(f *forecast.Forecast, facts Facts) (remarks []string) {
	for _, row := range facts.Stopped {
		remarks = append(remarks, nameHolder(row)+" is stopped, as after Ctrl-Z; it keeps the lock until it is resumed or ended")
	}
	remarks = append(remarks, idleRemarks(f)...)
	for _, row := range f.Running {
		if row.WaitingSteps > 0 && row.Terms.IdleSinceMs == 0 {
			remarks = append(remarks, "in "+nameHolder(row)+", "+stepsWait(row.WaitingSteps, "the"))
		}
	}
	remarks = append(remarks, whyFirstWaits(f))
	remarks = append(remarks, aloneRemarks(f, facts)...)
	remarks = append(remarks, limitRemarks(f)...)
	remarks = append(remarks, hungWarning(f, plan.UsualPace()))
	if facts.UnderCI {
		remarks = append(remarks, "CI is set, so commands from here skip the lock")
	}
	return withoutEmpty(remarks)
}

func withoutEmpty(all []string) (some []string) {
	for _, remark := range all {
		if remark != "" {
			some = append(some, remark)
		}
	}
	return some
}

// Each run brings its own settings, and the strictest binds all. The remarks below say whose
// that is, since one terminal that lacks a variable can hold up everyone.

// aloneRemarks follow whyFirstWaits, and say why the holder, or the first in line, does not
// share. Where nobody would share and nobody asked to be alone, there is nothing to explain.
func aloneRemarks(f *forecast.Forecast, facts Facts) (remarks []string) {
	first, reason := firstWaiter(f)
	if reason == plan.IsAlone {
		remarks = append(remarks, whyAlone(first.Terms.WhyAlone, true))
	}
	if len(f.Running) != 1 || f.Running[0].Terms.Shares() {
		return remarks
	}
	why := f.Running[0].Terms.WhyAlone
	othersShare := facts.AskerShares || slices.ContainsFunc(f.Line, func(row forecast.Row) bool { return row.Terms.Shares() })
	if !why.WasAsked() && why != record.CannotShare && !othersShare {
		return remarks
	}
	if reason != plan.BesideAlone { // which has said so already
		remarks = append(remarks, holderIsAlone)
	}
	return append(remarks, whyAlone(why, facts.HolderIsOurs))
}

// whyAlone words a reason, to follow the sentence that says who is alone.
func whyAlone(why record.WhyAlone, ours bool) string {
	switch why {
	case record.OneSlotByDefault:
		return "it has one slot, since neither HEAVY_LOCK_SLOTS nor a settings file gave it more"
	case record.OneSlotByFile:
		return "it has one slot, by its settings file"
	case record.OneSlotByVariable:
		return "it has one slot, by HEAVY_LOCK_SLOTS where it was started"
	case record.AloneByOption:
		return "it asked to, with --alone or Options.Alone"
	case record.AloneByRule:
		return `a rule under [needs] in its settings file says "alone"`
	case record.OwnLockFile:
		return "its program names the lock file with Options.Path, and so never shares"
	case record.CannotShare:
		return "it would share, but could not on this system"
	}
	if !ours {
		return "it is from another implementation, or on a file system without flock, and so never shares"
	}
	return ""
}

// limitRemarks say whose slots and whose budget bind, if the members and the first
// in line differ in them.
func limitRemarks(f *forecast.Forecast) (remarks []string) {
	runs := slices.Concat(f.Running, f.Line[:min(1, len(f.Line))])
	runs = slices.DeleteFunc(runs, func(row forecast.Row) bool { return !row.Terms.Shares() })
	if len(runs) == 0 {
		return nil
	}
	compare := func(what string, limitOf func(forecast.Row) int64, format func(int64) string) {
		byLimit := func(a, b forecast.Row) int { return cmp.Compare(limitOf(a), limitOf(b)) }
		lowest := slices.MinFunc(runs, byLimit)
		highest := slices.MaxFunc(runs, byLimit)
		if limitOf(lowest) < limitOf(highest) {
			remarks = append(remarks, fmt.Sprintf("the runs differ in their %s: pid %d has %s, which binds, and pid %d has %s",
				what, lowest.PID, format(limitOf(lowest)), highest.PID, format(limitOf(highest))))
		}
	}
	compare("slots", func(row forecast.Row) int64 { return row.Terms.Slots }, func(n int64) string { return strconv.FormatInt(n, 10) })
	compare("budgets", func(row forecast.Row) int64 { return row.Terms.Budget }, text.Size)
	return remarks
}
