package acquire

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/lock/share"
	"github.com/heavylock/heavy-lock/internal/system/proc"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
	"github.com/heavylock/heavy-lock/internal/text"
)

const (
	// ancestorAfter delays the hint about an ancestor, since a wait for one may
	// still be a short and sound one.
	ancestorAfter = 10 * time.Second
	// blockedAfter is far longer than a healthy run needs the gate.
	blockedAfter = time.Second
)

// report prints what is due about the last attempt, and returns how long until more is.
func (r *Run) report(now time.Time) time.Duration {
	if r.view.Holder != nil {
		named := r.namedHolder()
		holder := heldBy{
			id:           named.ID,
			note:         named.Note,
			idle:         r.view.Holder.Terms.IdleSinceMs != 0,
			advice:       r.advice,
			ancestorHint: r.ancestorHint,
		}
		next := r.reporter.waiting(holder, now)
		r.reporter.sayOnce(r.joinFailure())
		return next
	}
	if r.blocked != nil {
		r.reporter.blocked(r.blocked, now.Sub(r.turn.BlockedAt))
	}
	return r.turn.Poll
}

// namedMember is the member of a shared hold that a waiter has named last.
type namedMember struct {
	holdID string
	share.Listing
}

// namedHolder returns the run to name as the holder of r.view. For a shared hold
// that is the oldest member: the record has the keeper's pid, and ending the keeper
// would free nothing.
func (r *Run) namedHolder() share.Listing {
	holder := r.view.Holder
	if !holder.Terms.Shares() {
		return share.Listing{ID: holder.ID, Note: holder.Note()}
	}
	folder := share.Of(r.req.Path)
	if r.named.holdID == holder.ID && folder.Lists(r.named.ID) {
		return r.named.Listing
	}
	if members := folder.Members(); len(members) > 0 {
		r.named = namedMember{holdID: holder.ID, Listing: members[0]}
	}
	if r.named.holdID == holder.ID { // even if it has just left, as the hold ends
		return r.named.Listing
	}
	return share.Listing{ID: holder.ID, Note: holder.Note()}
}

// foreignPID warns that a pid must not be signalled from here.
func foreignPID(pid int) string {
	return fmt.Sprintf("pid %d is from another pid namespace, such as a sandbox's: it names another process here", pid)
}

// A reporter prints one waiter's lines, each when it is due. A write that fails
// or blocks never holds up the wait.
type reporter struct {
	out         io.Writer
	remindEvery time.Duration
	began       time.Time
	zone        func() *time.Location

	namedID     string    // the holder in the last line of rule 9
	namedAt     time.Time // zero until there has been one
	advisedAt   time.Time
	advisedIdle bool    // the holder was idle then
	tracedID    *string // the last holder that was sought among the ancestors

	saidOnce     string // the last message of sayOnce
	toldAncestor bool
	toldBlocked  bool
}

// newReporter returns the reporter of a wait that begins now.
func newReporter(out io.Writer, remindEvery time.Duration) *reporter {
	return &reporter{
		out:         text.NewOutbox(out),
		remindEvery: remindEvery,
		began:       time.Now(),
		zone:        sync.OnceValue(proc.Zone),
	}
}

// heldBy is the run that a waiter names as the holder. The functions cost a walk of
// the line or of the processes, so they are called only when a line is due. Each
// returns "" if it has nothing to say.
type heldBy struct {
	id           string
	note         record.Note
	idle         bool // the gate's copy says so
	advice       func() string
	ancestorHint func() string
}

// Describe returns the part of rule 9's line that names a holder, in now's zone.
func Describe(holder record.Note, now time.Time) string {
	return fmt.Sprintf("pid %d running `%s` in %s since %s (%s)",
		holder.PID, text.Show(holder.Command), text.Show(holder.Cwd),
		holder.Since.In(now.Location()).Format(time.TimeOnly), text.Elapsed(now.Sub(holder.Since)))
}

// say prints a line that is not one of rule 9's. An empty one is left out.
func (p *reporter) say(message string) {
	if message != "" {
		fmt.Fprintf(p.out, "heavy-lock: %s\n", text.Escape(message))
	}
}

// sayOnce is say for a message that stays true over many rounds.
func (p *reporter) sayOnce(message string) {
	if message != "" && message != p.saidOnce {
		p.saidOnce = message
		p.say(message)
	}
}

// waiting applies rule 9: it names each new holder, and the same one again after
// remindEvery. It returns the time until that reminder.
func (p *reporter) waiting(holder heldBy, now time.Time) time.Duration {
	if holder.id != p.namedID || now.Sub(p.namedAt) >= p.remindEvery {
		p.namedID = holder.id
		p.namedAt = now
		fmt.Fprintf(p.out, "heavy-process lock: waiting for %s\n", Describe(holder.note, now.In(p.zone())))
		if holder.note.Terms.Foreign() {
			p.say(foreignPID(holder.note.PID))
		}
		if now.Sub(p.advisedAt) >= p.remindEvery {
			p.advise(holder, now)
		}
	}
	if holder.idle && !p.advisedIdle { // worth knowing before the next reminder
		p.advise(holder, now)
	}
	traced := p.tracedID != nil && *p.tracedID == holder.id
	if !p.toldAncestor && !traced && now.Sub(p.began) >= ancestorAfter {
		p.tracedID = &holder.id
		hint := holder.ancestorHint()
		p.toldAncestor = hint != ""
		p.say(hint)
	}
	return p.remindEvery - now.Sub(p.namedAt)
}

func (p *reporter) advise(holder heldBy, now time.Time) {
	p.advisedAt = now
	p.advisedIdle = holder.idle
	p.say(holder.advice())
}

// blocked explains, once, a wait that has lasted for d and has no holder to name.
func (p *reporter) blocked(by *safefile.InUseError, d time.Duration) {
	if !p.toldBlocked && d >= blockedAfter {
		p.toldBlocked = true
		p.say(fmt.Sprintf("nobody is recorded as the holder, but %v; waiting for it", by))
	}
}

// runsAlone explains why a run that would share does not.
func (p *reporter) runsAlone(cause error) {
	p.say("cannot share the lock, so running alone: " + cause.Error())
}

// acquired ends a wait that has been reported. After a silent one it says nothing.
func (p *reporter) acquired(now time.Time) {
	if !p.namedAt.IsZero() || p.toldBlocked {
		fmt.Fprintf(p.out, "heavy-process lock: acquired after %s\n", text.Elapsed(now.Sub(p.began)))
	}
}
