package acquire

import (
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
)

// takeTicket puts the run at the place of an arrival. The ticket is posted only
// if the run comes to wait.
func (r *Run) takeTicket(arrival int64) {
	r.arrival = arrival
	r.ticket = line.NewTicket(line.Of(r.req.Path), r.req.ID, r.self.Note(), arrival, r.req.First)
}

// resumePlace takes over the place that an earlier try of this command has left,
// and reports whether it found one. It looks only the first time that it is called.
func (r *Run) resumePlace() (found bool) {
	if r.soughtPlace {
		return false
	}
	r.soughtPlace = true
	r.place = r.req.store().Places().Resume(r.subject.PlaceOwner(r.req.Path))
	return r.place != nil
}

// keepPlace makes sure that a retry will find the run's place, however this run ends.
func (r *Run) keepPlace() {
	if r.place == nil {
		r.place = r.req.store().Places().Keep(r.subject.PlaceOwner(r.req.Path), r.arrival)
	}
}

// leaveLine is for a run that has the lock. It removes the run's ticket, and its
// kept place. A run that found the lock free has not looked for a place yet, and
// must: an earlier try's would otherwise let this command jump the line later.
func (r *Run) leaveLine() {
	r.ticket.Withdraw()
	r.sleeper.stopWatching()
	r.resumePlace()
	r.place.Remove()
}

// giveUp is for a run that has stood in line, and ends without the lock. It
// removes the run's ticket, keeps its place for a retry, and has its wait counted.
func (r *Run) giveUp() {
	r.ticket.Withdraw()
	r.sleeper.stopWatching()
	r.place.Leave()
	// The bell for a free lock may have come to this run, so pass it on.
	line.Of(r.req.Path).Ring(line.Look)
	_ = r.req.store().AddWait(history.Wait{Began: r.self.StartedAt, Lasted: time.Since(r.self.StartedAt)})
}
