package wait

import (
	"github.com/heavylock/heavy-lock/internal/history"
	"github.com/heavylock/heavy-lock/internal/line"
)

// A seat is where a run stands in line: at its arrival, or at that of an
// earlier try of the same command that ended without the lock.
type seat struct {
	store   history.Store
	who     string
	arrival int64
	first   bool
	place   *history.Place
	sought  bool
}

// resume reports, once, whether the run has moved up to an earlier try's place.
func (s *seat) resume() bool {
	if s.sought {
		return false
	}
	s.sought = true
	if s.place = history.Resume(s.store, s.who, line.Arrival()); s.place != nil {
		s.arrival = s.place.Arrival
	}
	return s.place != nil
}

// keep makes sure that a retry will find the place, however this run ends.
func (s *seat) keep() {
	if s.place == nil {
		s.place = history.Stand(s.store, s.who, s.arrival)
	}
}

// useUp is for a run that has the lock, even if that was free at once.
func (s *seat) useUp() {
	s.resume()
	s.place.UseUp()
}
