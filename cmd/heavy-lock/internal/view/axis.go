package view

import (
	"slices"
	"sort"
	"time"

	"github.com/heavylock/heavy-lock/internal/schedule/history"
)

// An axis maps time to the range 0 to 1. It shortens each stretch in which the
// lock was idle, or one night would squeeze a day's work into a sliver.
type axis struct {
	busy  []stretch
	total time.Duration
}

// A stretch is a time in which somebody held the lock or waited for it.
type stretch struct {
	from, to time.Time
	offset   time.Duration // of from, along the axis
	cut      bool          // much idle time was left out before it
}

func newAxis(entries []history.Entry) axis {
	a := axis{busy: busyStretches(entries)}
	var work time.Duration
	for _, s := range a.busy {
		work += s.to.Sub(s.from)
	}
	// With this limit on each, the gaps together take a third of the axis at most.
	longestGap := work / time.Duration(max(20, 2*len(a.busy)))
	for i := range a.busy {
		s := &a.busy[i]
		if i > 0 {
			gap := s.from.Sub(a.busy[i-1].to)
			a.total += min(gap, longestGap)
			s.cut = gap > work/20
		}
		s.offset = a.total
		a.total += s.to.Sub(s.from)
	}
	return a
}

// busyStretches merges the waits and holds that overlap, and returns them in order.
func busyStretches(entries []history.Entry) (busy []stretch) {
	var spans []stretch
	for _, e := range entries {
		spans = append(spans, stretch{from: e.StartedAt.Add(-e.Waited), to: e.StartedAt.Add(max(e.Held, time.Millisecond))})
	}
	slices.SortFunc(spans, func(a, b stretch) int { return a.from.Compare(b.from) })
	for _, s := range spans {
		last := len(busy) - 1
		if last < 0 || s.from.After(busy[last].to) {
			busy = append(busy, s)
		} else if s.to.After(busy[last].to) {
			busy[last].to = s.to
		}
	}
	return busy
}

// lastBefore returns the last stretch of which tooLate is false, or else the first.
func (a axis) lastBefore(tooLate func(stretch) bool) stretch {
	next := sort.Search(len(a.busy), func(i int) bool { return tooLate(a.busy[i]) })
	return a.busy[max(0, next-1)]
}

// at returns the position of a moment at which the lock was busy.
func (a axis) at(t time.Time) float64 {
	s := a.lastBefore(func(s stretch) bool { return s.from.After(t) })
	return float64(s.offset+t.Sub(s.from)) / float64(a.total)
}

// moment returns the time at a position, or at the nearest busy one before it.
func (a axis) moment(position float64) time.Time {
	offset := time.Duration(position * float64(a.total))
	s := a.lastBefore(func(s stretch) bool { return s.offset > offset })
	return s.from.Add(min(offset-s.offset, s.to.Sub(s.from)))
}
