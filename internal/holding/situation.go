package holding

import (
	"slices"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// silentAfter is how late a run's figures are when it counts as stopped. A
// stopped run cannot say so itself, and a sandbox may hide its process.
const silentAfter = 3 * time.Second

// runs returns every run whose command may be using memory: those that have the lock, and those
// that have given way. Every guard gets them in the same order, so that all name the same one.
func (h *Hold) runs() []forecast.Row {
	// A run that is giving way is in both lists for a moment, and in this order never in neither.
	holders := h.currentTenure().holders(h)
	all := append(h.run.Planner().GaveWay(), holders...)
	slices.SortStableFunc(all, func(a, b forecast.Row) int { return strings.Compare(a.ID, b.ID) })
	return slices.CompactFunc(all, func(a, b forecast.Row) bool { return a.ID == b.ID })
}

// otherRunsPIDs returns the processes of the other runs, as far as their pids mean anything here.
func (h *Hold) otherRunsPIDs() (pids []int) {
	for _, run := range h.runs() {
		if run.ID != h.run.ID && !run.Terms.Foreign() {
			pids = append(pids, run.PID)
		}
	}
	return pids
}

// A situation is what plan.Evict decides on, as one hold sees it.
type situation struct {
	runs    []forecast.Row
	loads   []plan.Load // one for each run
	self    int         // the index of that hold's own
	gaveWay bool        // that hold has
	memory  plan.Memory
}

// newSituation returns a hold's situation now, but for its own use and the machine's figures.
func newSituation(h *Hold) situation {
	s := situation{runs: h.runs(), memory: plan.Memory{Budget: h.run.Settings.Budget}}
	left, gaveWay := h.currentTenure().(aside)
	s.gaveWay = gaveWay
	s.self = slices.IndexFunc(s.runs, func(run forecast.Row) bool { return run.ID == h.run.ID })
	if s.self < 0 { // its note has been deleted, or could not be written
		own := forecast.Row{ID: h.run.ID, Note: h.run.Note}
		if gaveWay {
			own.Terms = record.Terms{GaveWay: true, Need: left.use}
		}
		s.self = len(s.runs)
		s.runs = append(s.runs, own)
	}

	// Those who have the lock share one budget. A run that has given way has its own to itself.
	for i, run := range s.runs {
		load := loadOf(run)
		load.OutsideBudget = i != s.self && (gaveWay || run.Terms.GaveWay)
		if !load.OutsideBudget && run.Terms.Shares() {
			s.memory.Budget = min(s.memory.Budget, run.Terms.Budget)
		}
		s.loads = append(s.loads, load)
	}
	return s
}

// loadOf reads what a run has published. One that has gone silent counts for nothing: its
// command may have ended long ago.
func loadOf(run forecast.Row) plan.Load {
	terms := run.Terms
	load := plan.Load{
		Use:       terms.Use,
		Need:      terms.Need,
		NeedGiven: terms.NeedGiven,
		Unplanned: !terms.Shares() && !terms.NeedGiven && !terms.GaveWay,
		Began:     run.Since.Truncate(time.Millisecond), // as the files have it
		Guarded:   isWithin(terms.GuardedAtMs, silentAfter),
		Ending:    isWithin(terms.EndingAtMs, proctree.EndLimit),
	}
	if time.Now().UnixMilli() > terms.TrustedUntilMs {
		load.Use = 0
	}
	return load
}

func isWithin(ms int64, d time.Duration) bool { return time.Since(time.UnixMilli(ms)).Abs() < d }

// with returns the situation with the hold's own figures from an activity.
func (s situation) with(own record.Activity) situation {
	s.loads = slices.Clone(s.loads)
	s.loads[s.self].Use = own.Use
	s.loads[s.self].Guarded = own.GuardedAtMs != 0
	s.loads[s.self].Ending = false
	return s
}

// room returns how much the holds can grow before memory is short.
func (s situation) room() int64 { return s.memory.Room(s.loads) }

// namesSelf reports whether the hold is the one to go.
func (s situation) namesSelf() bool {
	victim, shortage := plan.Evict(s.loads, s.memory)
	return shortage != plan.NoShortage && victim == s.self
}

// exceedsByItself reports whether the budget would be short with no other run there.
func (s situation) exceedsByItself() bool { return s.loads[s.self].Use > s.memory.Limit(s.loads) }

func (s situation) someoneIsEnding() bool {
	return slices.ContainsFunc(s.loads, func(load plan.Load) bool { return load.Ending })
}

// sharesBudget reports whether another run counts toward the hold's budget.
func (s situation) sharesBudget() bool {
	return len(slices.DeleteFunc(slices.Clone(s.loads), func(load plan.Load) bool { return load.OutsideBudget })) > 1
}

// othersHaveLookedSince reports whether each other guarded member has published since a time.
func (s situation) othersHaveLookedSince(t time.Time) bool {
	for i, run := range s.runs {
		looked := run.Terms.GuardedAtMs
		if i != s.self && !s.loads[i].OutsideBudget && looked != 0 && looked <= t.UnixMilli() {
			return false
		}
	}
	return true
}
