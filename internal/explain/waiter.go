package explain

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/lock/share"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/system/proc"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
	"github.com/heavylock/heavy-lock/internal/text"
)

// A Waiter tells one run's user how its wait stands. Say may be called at any time,
// and the other methods by one goroutine.
type Waiter struct {
	// FromMage says that the run is the Mage helpers'.
	FromMage bool

	reporter *reporter
	planner  forecast.Planner
	pace     plan.Pace

	named        namedMember
	entryFailure string // the last that was printed
}

// An Obstacle is what stopped a run's last attempt.
type Obstacle struct {
	Holder   *record.Holder       // nil if the lock was free
	Blocked  *safefile.InUseError // a file that another run was using, if any
	EntryErr error                // why it could not enter Holder's shared hold, other than a lack of room
}

// namedMember is the member of a shared hold that a waiter has named last.
type namedMember struct {
	holdID string
	share.Listing
}

// NewWaiter is for a wait that begins now.
func NewWaiter(stderr io.Writer, planner forecast.Planner, pace plan.Pace) *Waiter {
	return &Waiter{reporter: newReporter(stderr, pace.Remind), planner: planner, pace: pace}
}

// Say prints one line for the run's user.
func (w *Waiter) Say(message string) { say(w.reporter.out, message) }

// Report prints what is due for the run with a ticket, and returns how long until more
// is. blockedAt is since when its attempts have found a file in use.
func (w *Waiter) Report(obstacle Obstacle, ticket *line.Ticket, blockedAt time.Time) time.Duration {
	now := time.Now()
	holder := obstacle.Holder
	if holder == nil {
		if obstacle.Blocked != nil {
			w.reporter.blocked(obstacle.Blocked, now.Sub(blockedAt))
		}
		return w.pace.Poll
	}
	named := w.namedHolder(holder)
	next := w.reporter.waiting(heldBy{
		id:           named.ID,
		note:         named.Note,
		idle:         holder.Terms.IdleSinceMs != 0,
		advice:       func() string { return w.advice(holder, ticket) },
		ancestorHint: func() string { return w.ancestorHint(holder) },
		ownHoldHint:  func() string { return w.ownHoldHint(holder) },
	}, now)
	if failure := obstacle.entryFailure(); failure != "" && failure != w.entryFailure {
		w.entryFailure = failure
		w.Say(failure)
	}
	return next
}

// RunsAlone explains why a run that would share does not.
func (w *Waiter) RunsAlone(cause error) {
	w.Say("cannot share the lock, so running alone: " + cause.Error())
}

// Acquired ends a wait that has been reported. After a silent one it says nothing.
func (w *Waiter) Acquired() { w.reporter.acquired(time.Now()) }

// Busy returns the error for a run with a ticket that does not wait for an obstacle.
func (w *Waiter) Busy(obstacle Obstacle, ticket *line.Ticket) *Busy {
	busy := &Busy{
		Holder:  obstacle.Holder,
		blocked: obstacle.Blocked,
		advice:  cmp.Or(w.ancestorHint(obstacle.Holder), obstacle.entryFailure(), w.advice(obstacle.Holder, ticket)),
	}
	if obstacle.Holder != nil {
		named := w.namedHolder(obstacle.Holder)
		busy.named = &named.Note
	}
	return busy
}

func (o Obstacle) entryFailure() string {
	if o.EntryErr == nil {
		return ""
	}
	return "cannot join the shared hold, so waiting for it to end: " + o.EntryErr.Error()
}

// namedHolder returns the run to name as the holder. For a shared hold that is the
// oldest member: the record has the keeper's pid, and ending the keeper would free nothing.
func (w *Waiter) namedHolder(holder *record.Holder) share.Listing {
	if !holder.Terms.Shares() {
		return share.Listing{ID: holder.ID, Note: holder.Note()}
	}
	folder := share.Of(w.planner.LockPath)
	if w.named.holdID == holder.ID && folder.Lists(w.named.ID) {
		return w.named.Listing
	}
	if members := folder.Members(); len(members) > 0 {
		w.named = namedMember{holdID: holder.ID, Listing: members[0]}
	}
	if w.named.holdID == holder.ID { // even if it has just left, as the hold ends
		return w.named.Listing
	}
	return share.Listing{ID: holder.ID, Note: holder.Note()}
}

// advice returns what a waiter is told beyond rule 9: that the holder may be hung,
// or else its place, its estimate and what the line waits for. A waiter that is
// next, and of which nothing more is known, gets "".
func (w *Waiter) advice(holder *record.Holder, ticket *line.Ticket) string {
	f, ahead := w.planner.UpTo(holder, ticket)
	if warning := hungWarning(f, w.pace); warning != "" {
		return warning
	}
	var details []string
	if len(f.Line) > 0 && holder != nil {
		if start := f.Line[len(f.Line)-1].Start; !start.At.IsZero() {
			details = append(details, "expected to start "+text.In(start.At.Sub(f.Now), start.AtLeast))
		}
	}
	if why := whyFirstWaits(f); why != "" {
		details = append(details, why)
	}
	if idle := idleNotes(f, w.planner.LockPath); len(idle) > 0 {
		details = append(details, idle[0])
	}

	place := fmt.Sprintf("%d ahead in line", ahead)
	if ahead == 0 {
		if len(details) == 0 {
			return ""
		}
		place = "next in line"
	}
	return strings.Join(append([]string{place}, details...), "; ")
}

// ancestorHint explains the wait if a holder is an ancestor of this process, or returns
// "". The run could not tell that it is that holder's own work, or it would have joined.
func (w *Waiter) ancestorHint(holder *record.Holder) string {
	ancestors := slices.Collect(proc.Ancestors(os.Getpid()))
	for _, pid := range w.planner.HolderPIDs(holder) {
		if slices.Contains(ancestors, pid) {
			return fmt.Sprintf("the holder, pid %d, is an ancestor of this run, so the wait may never end: "+
				"pass HEAVY_PROCESS_LOCK_ID and HEAVY_PROCESS_LOCK through the tools between them "+
				"(env -i, sudo and Turborepo's strict mode drop them), "+
				"or start this run after the hold begins", pid)
		}
	}
	return ""
}

// ownHoldHint explains the wait of a Mage helper for a hold of its own process, or
// returns "". It cannot join that hold, which may be a parallel target's.
func (w *Waiter) ownHoldHint(holder *record.Holder) string {
	if !w.FromMage || !slices.Contains(w.planner.HolderPIDs(holder), os.Getpid()) {
		return ""
	}
	return "this Mage process has the lock itself, through the package heavylock, and this call waits for that hold to end; " +
		"if the call is inside it, that is never: use magehelpers.Do in place of heavylock.Do"
}
