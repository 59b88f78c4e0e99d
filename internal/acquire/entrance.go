package acquire

import (
	"reflect"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/lock/share"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// An entrance is a run's way into a shared hold that others have begun. It remembers
// the last refusal, so that a waiter does not ask too often.
type entrance struct {
	lock    *lock.Lock
	planner forecast.Planner
	poll    time.Duration

	refusedBy string    // the id of the hold that refused the run last
	askAt     time.Time // when to ask that hold again, if no bell comes first
	err       error     // what went wrong at the last attempt, other than a lack of room
}

// isDue reports whether to ask a holder's hold for room now. bell is what ended the last sleep.
func (e *entrance) isDue(holder *record.Holder, bell line.Bell) bool {
	return bell != line.NoBell || holder.ID != e.refusedBy || !time.Now().Before(e.askAt)
}

// enter makes the run that self describes a member, if the schedule has room for its
// ticket now. If it returns blocked, it is worth calling again soon. If it returns
// neither, the run waits on as it would behind any holder.
func (e *entrance) enter(holder *record.Holder, self record.Holder, ticket *line.Ticket) (member *share.Member, blocked *safefile.InUseError) {
	e.refusedBy = ""
	e.err = nil
	// Ask first without the mutex, so that a waiter's polls hold up no member.
	before := share.Of(e.lock.Path()).Members()
	if !e.planner.Admits(holder, before, ticket) {
		e.postpone(holder, ticket)
		return nil, nil
	}
	member, err := share.Enter(e.lock, holder, self, func(members []share.Listing) bool {
		return reflect.DeepEqual(members, before) || e.planner.Admits(holder, members, ticket)
	})
	blocked = safefile.AsInUse(err)
	if blocked == nil {
		e.err = safefile.UnlessMissing(err) // which only means that the hold has just ended
	}
	return member, blocked
}

// postpone spaces out the questions of a run that was refused. Each costs a walk of
// the line, so the further back a waiter is, the less often it asks: then a line costs
// in step with its length, and not with the square of it. Whoever makes room rings
// those who fit, so only what changes with time alone waits for this.
func (e *entrance) postpone(holder *record.Holder, ticket *line.Ticket) {
	if !ticket.Posted() { // it may still miss a bell
		return
	}
	polls := time.Duration(ticket.CountAhead() / 2)
	e.refusedBy = holder.ID
	e.askAt = time.Now().Add(polls * e.poll)
}
