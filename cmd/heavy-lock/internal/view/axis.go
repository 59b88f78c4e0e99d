package view

import (
	"slices"
	"sort"
	"time"

	"github.com/heavylock/heavy-lock/internal/history"
)

// An axis maps time to the range 0 to 1. It shortens each stretch in which the
// lock was idle, or one night would squeeze a day's work into a sliver.
type axis struct {
	busy  []stretch
	total time.Duration
}

type stretch struct {
	from, to time.Time
	offset   time.Duration // of from, along the axis
	cut      bool          // idle time was left out before it
}

func newAxis(entries []history.Entry) (a axis) {
	var spans []stretch
	for _, e := range entries {
		spans = append(spans, stretch{from: e.StartedAt.Add(-e.Waited), to: e.StartedAt.Add(max(e.Held, time.Millisecond))})
	}
	slices.SortFunc(spans, func(a, b stretch) int { return a.from.Compare(b.from) })
	for _, s := range spans {
		if last := len(a.busy) - 1; last < 0 || s.from.After(a.busy[last].to) {
			a.busy = append(a.busy, s)
		} else if s.to.After(a.busy[last].to) {
			a.busy[last].to = s.to
		}
	}
	var work time.Duration
	for _, s := range a.busy {
		work += s.to.Sub(s.from)
	}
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

// at returns the position of a moment at which the lock was busy.
func (a axis) at(t time.Time) float64 {
	s := a.busy[max(0, sort.Search(len(a.busy), func(i int) bool { return a.busy[i].from.After(t) })-1)]
	return float64(s.offset+t.Sub(s.from)) / float64(a.total)
}

// moment returns the time at a position, or at the nearest busy one before it.
func (a axis) moment(position float64) time.Time {
	offset := time.Duration(position * float64(a.total))
	s := a.busy[max(0, sort.Search(len(a.busy), func(i int) bool { return a.busy[i].offset > offset })-1)]
	return s.from.Add(min(offset-s.offset, s.to.Sub(s.from)))
}
