package acquire

import (
	"cmp"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/internal/explain"
	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/lock/share"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/system/proc"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// progress tells a run's user how its wait stands. It finds out the facts, and leaves the
// words to the package explain. Say may be called at any time, and the other methods by
// one goroutine.
type progress struct {
	*explain.Reporter
	req request.Request

	members      memberList
	entryFailure string // the last that was printed
}

// An obstacle is what stopped a run's last attempt.
type obstacle struct {
	holder   *record.Holder       // nil if the lock was free
	blocked  *safefile.InUseError // a file that another run was using, if any
	entryErr error                // why it could not enter holder's shared hold, other than a lack of room
}

// A memberList is the members of a shared hold, as a waiter last read them.
type memberList struct {
	holdID string
	readAt time.Time
	rows   []forecast.Row
}

// newProgress is for a wait that begins now.
func newProgress(req request.Request) *progress {
	return &progress{Reporter: explain.NewReporter(req.Stderr, req.Pace.Remind), req: req}
}

// report prints what is due for the run with a ticket, and returns how long until more
// is. blockedAt is since when its attempts have found a file in use.
func (p *progress) report(o obstacle, ticket *line.Ticket, blockedAt time.Time) time.Duration {
	now := time.Now()
	if o.holder == nil {
		if o.blocked != nil {
			p.Blocked(o.blocked, now.Sub(blockedAt))
		}
		return p.req.Pace.Poll
	}

	next := p.Waiting(explain.HeldBy{
		Runs:    p.running(o.holder),
		Advice:  func() string { return p.advice(o.holder, ticket) },
		Kinship: func() explain.Kinship { return p.kinship(o.holder) },
	}, now)
	if failure := explain.EntryFailure(o.entryErr); failure != "" && failure != p.entryFailure {
		p.entryFailure = failure
		p.Say(failure)
	}
	return next
}

// busy returns the error for a run with a ticket that does not wait for an obstacle.
func (p *progress) busy(o obstacle, ticket *line.Ticket) *explain.Busy {
	busy := &explain.Busy{
		Holder:  o.holder,
		Blocked: o.blocked,
		Advice:  cmp.Or(p.kinship(o.holder).Hint(), explain.EntryFailure(o.entryErr), p.advice(o.holder, ticket)),
	}
	if o.holder != nil {
		busy.Named = &p.running(o.holder)[0].Note
	}
	return busy
}

// running returns the runs that a holder stands for, oldest first. For a shared hold those
// are the members: the record has the keeper's pid, and ending the keeper would free nothing.
//
// Hundreds may wait, so a waiter reads the members' notes only when the oldest has left, and
// often enough to notice in good time that one of them is idle.
func (p *progress) running(holder *record.Holder) []forecast.Row {
	if holder == nil || !holder.Terms.Shares() {
		return p.req.Planner().Running(holder)
	}
	sameHold := p.members.holdID == holder.ID
	isFresh := time.Since(p.members.readAt) < p.req.Pace.Idle/6
	if sameHold && isFresh && share.Of(p.req.LockFile).Lists(p.members.rows[0].ID) {
		return p.members.rows
	}
	rows := p.req.Planner().Running(holder)
	hasMembers := rows[0].Job.Slots > 0
	if hasMembers || !sameHold { // as the hold ends, its last member stays the one to name
		p.members = memberList{holdID: holder.ID, readAt: time.Now(), rows: rows}
	}
	return p.members.rows
}

// advice returns what the run with a ticket is told beyond rule 9, or "".
func (p *progress) advice(holder *record.Holder, ticket *line.Ticket) string {
	f, ahead := p.req.Planner().UpTo(holder, ticket)
	return explain.Advice(f, ahead, p.req.Pace)
}

// kinship looks for a run that has the lock in this process, and in its ancestors.
func (p *progress) kinship(holder *record.Holder) explain.Kinship {
	kinship := explain.Kinship{WaiterIsMage: p.req.Caller == request.Mage}
	for _, row := range p.running(holder) {
		switch {
		case row.Terms.Foreign():
		case row.PID == os.Getpid():
			kinship.OwnProcess = row.Terms.InProgram
		case slices.Contains(ownAncestors(), row.PID):
			kinship.Ancestor = &row.Note
		}
	}
	return kinship
}

// ownAncestors is read once, since a waiter would otherwise read it for every holder.
var ownAncestors = sync.OnceValue(func() []int { return slices.Collect(proc.Ancestors(os.Getpid())) })
