package acquire

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/text"
)

// Each run brings its own settings, and the strictest binds all. These notes say whose
// that is, since one terminal that lacks a variable can hold up everyone.

const (
	holderIsAlone = "the holder runs alone"
	firstIsAlone  = "the first in line must run alone"
)

// explainAlone says why the holder, or the first in line, does not share. Where nobody
// would share and nobody asked to be alone, there is nothing to explain. ours says that
// the holder is of this implementation, and weShare that the one who asks would share.
func (s *Status) explainAlone(ours, weShare bool) {
	if slices.Contains(s.Notes, firstIsAlone) {
		first := slices.IndexFunc(s.Line, func(row forecast.Row) bool { return !row.Job.Stopped })
		s.addNote(whyAlone(s.Line[first].Terms.WhyAlone, true))
	}
	if len(s.Running) != 1 || s.Running[0].Terms.Shares() {
		return
	}
	why := s.Running[0].Terms.WhyAlone
	notable := why == record.AloneByOption || why == record.AloneByRule || why == record.CannotShare
	othersShare := weShare || slices.ContainsFunc(s.Line, func(row forecast.Row) bool { return row.Terms.Shares() })
	if !notable && !othersShare {
		return
	}
	if !slices.Contains(s.Notes, holderIsAlone) {
		s.addNote(holderIsAlone)
	}
	s.addNote(whyAlone(why, ours))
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
	return "it is from another build, which may not read the settings file; heavy-lock --doctor finds stale shims"
}

// explainLimits says whose slots and whose budget bind, if the members and the first
// in line differ in them.
func (s *Status) explainLimits() {
	runs := slices.Concat(s.Running, s.Line[:min(1, len(s.Line))])
	runs = slices.DeleteFunc(runs, func(row forecast.Row) bool { return !row.Terms.Shares() })
	if len(runs) == 0 {
		return
	}
	explain := func(what string, limitOf func(forecast.Row) int64, format func(int64) string) {
		byLimit := func(a, b forecast.Row) int { return cmp.Compare(limitOf(a), limitOf(b)) }
		lowest := slices.MinFunc(runs, byLimit)
		highest := slices.MaxFunc(runs, byLimit)
		if limitOf(lowest) < limitOf(highest) {
			s.addNote(fmt.Sprintf("the runs differ in their %s: pid %d has %s, which binds, and pid %d has %s",
				what, lowest.PID, format(limitOf(lowest)), highest.PID, format(limitOf(highest))))
		}
	}
	explain("slots", func(row forecast.Row) int64 { return row.Terms.Slots }, func(n int64) string { return strconv.FormatInt(n, 10) })
	explain("budgets", func(row forecast.Row) int64 { return row.Terms.Budget }, text.Size)
}
