package acquire

import (
	"time"

	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
)

// A place is where a run stands in the line: its ticket, the sleeper that listens to
// that, and the file that keeps the place for a retry. It ends with exactly one of
// leave, giveUp and passOn.
type place struct {
	ticket  *line.Ticket // posted only if the run comes to wait
	sleeper sleeper

	req     request.Request
	subject history.Subject
	kept    *line.Place // may be nil
	sought  bool        // it has looked for an earlier try's place
}

// newPlace returns the end of the line, for the run that a note describes. It touches no file.
func newPlace(req request.Request, l *lock.Lock, subject history.Subject, note record.Note) *place {
	p := &place{req: req, subject: subject, sleeper: sleeper{lock: l}}
	p.moveTo(line.Arrival(), note)
	return p
}

func (p *place) moveTo(arrival int64, note record.Note) {
	p.ticket = line.NewTicket(line.Of(p.req.LockFile), p.req.ID, note, arrival, p.req.First)
}

// resume moves up to the place that an earlier try of this command has left, and
// reports whether it found one. It looks only the first time that it is called.
func (p *place) resume() (found bool) {
	if p.sought {
		return false
	}
	p.sought = true
	p.kept = p.req.History().Places().Resume(p.subject.PlaceOwner(p.req.LockFile))
	if p.kept == nil {
		return false
	}
	p.moveTo(p.kept.Arrival, p.ticket.Note())
	return true
}

// renew keeps the kept place from expiring. With reserve set, it also holds back those
// who would pass it while the run is away.
func (p *place) renew(reserve bool) {
	p.kept.Touch()
	if reserve {
		p.kept.Reserve(p.ticket)
	}
}

// keep makes sure that a retry will find the place, however this run ends.
func (p *place) keep() {
	if p.kept == nil {
		p.kept = p.req.History().Places().Keep(p.subject.PlaceOwner(p.req.LockFile), p.ticket)
	}
}

// leave is for a run that has the lock. It removes the ticket, and the kept place. A
// run that found the lock free has not looked for one yet, and must: an earlier try's
// would otherwise let this command jump the line later.
func (p *place) leave() {
	ticket := p.ticket
	p.resume()
	p.kept.Remove() // first, since a place without a ticket holds others back
	ticket.Withdraw()
	p.sleeper.stopWatching()
}

// passOn is for a run that ends without the lock, and never stood in line. An earlier
// try's place stays for the next.
func (p *place) passOn() { p.kept.Leave() }

// giveUp is for a run that has stood in line, and ends without the lock. It removes
// the ticket, keeps the place for a retry, and has the wait counted.
func (p *place) giveUp() {
	p.ticket.Withdraw()
	p.sleeper.stopWatching()
	p.passOn()
	// The bell for a free lock may have come to this run, so ring the next.
	line.Of(p.req.LockFile).Ring(line.Look)
	began := p.ticket.Note().Since
	_ = p.req.History().AddWait(history.Wait{Began: began, Lasted: time.Since(began)})
}
