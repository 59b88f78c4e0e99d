package explain

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/record"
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

	toldAncestor bool
	toldOwnHold  bool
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
	ownHoldHint  func() string
}

// Describe returns the part of rule 9's line that names a holder, in now's zone.
func Describe(holder record.Note, now time.Time) string {
	return fmt.Sprintf("pid %d running `%s` in %s since %s (%s)",
		holder.PID, text.Show(holder.Command), text.Show(holder.Cwd),
		holder.Since.In(now.Location()).Format(time.TimeOnly), text.Elapsed(now.Sub(holder.Since)))
}

// waiting applies rule 9: it names each new holder, and the same one again after
// remindEvery. It returns the time until that reminder.
func (p *reporter) waiting(holder heldBy, now time.Time) time.Duration {
	if holder.id != p.namedID || now.Sub(p.namedAt) >= p.remindEvery {
		p.namedID = holder.id
		p.namedAt = now
		fmt.Fprintf(p.out, "heavy-process lock: waiting for %s\n", Describe(holder.note, now.In(p.zone())))
		if holder.note.Terms.Foreign() {
			say(p.out, foreignPID(holder.note.PID))
		}
		if !p.toldOwnHold {
			hint := holder.ownHoldHint()
			p.toldOwnHold = hint != ""
			say(p.out, hint)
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
		say(p.out, hint)
	}
	return p.remindEvery - now.Sub(p.namedAt)
}

func (p *reporter) advise(holder heldBy, now time.Time) {
	p.advisedAt = now
	p.advisedIdle = holder.idle
	say(p.out, holder.advice())
}

// blocked explains, once, a wait that has lasted for d and has no holder to name.
func (p *reporter) blocked(by *safefile.InUseError, d time.Duration) {
	if !p.toldBlocked && d >= blockedAfter {
		p.toldBlocked = true
		say(p.out, fmt.Sprintf("nobody is recorded as the holder, but %v; waiting for it", by))
	}
}

// acquired ends a wait that has been reported. After a silent one it says nothing.
func (p *reporter) acquired(now time.Time) {
	if !p.namedAt.IsZero() || p.toldBlocked {
		fmt.Fprintf(p.out, "heavy-process lock: acquired after %s\n", text.Elapsed(now.Sub(p.began)))
	}
}
