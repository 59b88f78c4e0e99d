package acquire

import (
	"errors"
	"slices"
	"time"

	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/share"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// joining is what a run remembers of its attempts to join a shared hold.
type joining struct {
	holdID string    // the hold that refused it last
	askAt  time.Time // when to ask that hold again, if no bell comes first
	err    error     // what went wrong at the last attempt, other than a lack of room
}

// behindSharedHold reports whether the last look found a hold that can be joined.
func (r *Run) behindSharedHold() bool { return r.view.Gated && r.view.Holder.Terms.Shares() }

// joinSharedHold enters the hold in r.view, if the schedule has room for this run
// now. Unless it reports done, the run waits on as it would behind any holder.
func (r *Run) joinSharedHold(bell line.Bell) (result outcome, done bool) {
	holder := r.view.Holder
	if bell == line.NoBell && holder.ID == r.joining.holdID && time.Now().Before(r.joining.askAt) {
		return outcome{}, false
	}
	r.joining = joining{}
	r.relearnNeed()
	// Ask first without the mutex, so that a waiter's polls hold up no member.
	before := share.Of(r.req.Path).Members()
	if !r.planner.Admits(holder, before, r.ticket) {
		r.postponeJoining()
		return outcome{}, false
	}
	member, err := share.Join(r.lock, holder, r.self, func(members []share.Listing) bool {
		return slices.Equal(members, before) || r.planner.Admits(holder, members, r.ticket)
	})
	switch {
	case err == nil:
		return outcome{hold: holding.AsMember(member, r.holdConfig())}, true
	case errors.As(err, &r.blocked):
		return outcome{retryIn: min(r.turn.Poll, unwatchedPoll)}, true
	case !safefile.Missing(err): // which only means that the hold has just ended
		r.joining.err = err
	}
	return outcome{}, false
}

// postponeJoining spaces out the questions of a run that was refused. Each costs a
// walk of the line, so the further back a waiter is, the less often it asks: then a
// line costs in step with its length, and not with the square of it. Whoever makes
// room rings those who fit, so only what changes with time alone waits for this.
func (r *Run) postponeJoining() {
	if !r.ticket.Posted() { // it may still miss a bell
		return
	}
	polls := time.Duration(r.ticket.CountAhead() / 2)
	r.joining.holdID = r.view.Holder.ID
	r.joining.askAt = time.Now().Add(polls * r.turn.Poll)
}

// joinFailure explains why the run cannot join a hold that has room, or returns "".
func (r *Run) joinFailure() string {
	if r.joining.err == nil || !r.behindSharedHold() {
		return ""
	}
	return "cannot join the shared hold, so waiting for it to end: " + r.joining.err.Error()
}
