package explain

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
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

// A Reporter prints one waiter's lines, each when it is due. A write that fails
// or blocks never holds up the wait. Say may be called at any time, and the other methods
// by one goroutine.
type Reporter struct {
	out         io.Writer
	remindEvery time.Duration
	began       time.Time
	zone        func() *time.Location

	namedID     string    // the holder in the last line of rule 9
	namedAt     time.Time // zero until there has been one
	kinship     Kinship   // with that holder
	advisedAt   time.Time
	advisedIdle bool // a holder was idle then

	toldKinship bool
	toldBlocked bool
}

// NewReporter returns the reporter of a wait that begins now.
func NewReporter(out io.Writer, remindEvery time.Duration) *Reporter {
	return &Reporter{
		out:         text.NewOutbox(out),
		remindEvery: remindEvery,
		began:       time.Now(),
		zone:        sync.OnceValue(proc.Zone),
	}
}

// HeldBy is what a waiter waits for. The functions cost the caller a walk of the line or of
// the processes, so they are called only when a line is due.
type HeldBy struct {
	Runs    []forecast.Row // that have the lock; the first is named as the holder
	Advice  func() string
	Kinship func() Kinship
}

func (h HeldBy) anyIsIdle() bool {
	return slices.ContainsFunc(h.Runs, func(row forecast.Row) bool { return row.Terms.IdleSinceMs != 0 })
}

// Say prints one line for the run's user.
func (p *Reporter) Say(message string) { say(p.out, message) }

// Describe returns the part of rule 9's line that names a holder, in now's zone.
func Describe(holder record.Note, now time.Time) string {
	return fmt.Sprintf("pid %d running `%s` in %s since %s (%s)",
		holder.PID, text.Show(Command(holder)), text.Show(holder.Cwd),
		holder.Since.In(now.Location()).Format(time.TimeOnly), text.Elapsed(now.Sub(holder.Since)))
}

// Waiting applies rule 9: it names each new holder, and the same one again after
// remindEvery. It returns the time until that reminder.
func (p *Reporter) Waiting(held HeldBy, now time.Time) time.Duration {
	holder := held.Runs[0]
	isDue := holder.ID != p.namedID || now.Sub(p.namedAt) >= p.remindEvery
	if isDue {
		p.namedID = holder.ID
		p.namedAt = now
		fmt.Fprintf(p.out, "heavy-process lock: waiting for %s\n", Describe(holder.Note, now.In(p.zone())))
		if holder.Terms.Foreign() {
			p.Say(foreignPID(holder.PID))
		}
		p.kinship = held.Kinship()
	}

	hint := p.kinship.Hint()
	if hint != "" && !p.toldKinship && (p.kinship.isUrgent() || now.Sub(p.began) >= ancestorAfter) {
		p.toldKinship = true
		p.Say(hint)
	}

	if p.kinship.isUrgent() && held.anyIsIdle() { // the holder is no watcher: it waits for this run
		return p.remindEvery - now.Sub(p.namedAt)
	}
	hasTurnedIdle := held.anyIsIdle() && !p.advisedIdle // which is worth knowing before the next reminder
	if hasTurnedIdle || isDue && now.Sub(p.advisedAt) >= p.remindEvery {
		p.advisedAt = now
		p.advisedIdle = held.anyIsIdle()
		p.Say(held.Advice())
	}
	return p.remindEvery - now.Sub(p.namedAt)
}

// Blocked explains, once, a wait that has lasted for d and has no holder to name.
func (p *Reporter) Blocked(by *safefile.InUseError, d time.Duration) {
	if !p.toldBlocked && d >= blockedAfter {
		p.toldBlocked = true
		say(p.out, fmt.Sprintf("nobody is recorded as the holder, but %v; waiting for it", by))
	}
}

// Acquired ends a wait that has been reported. After a silent one it says nothing.
func (p *Reporter) Acquired(now time.Time) {
	if !p.namedAt.IsZero() || p.toldBlocked {
		fmt.Fprintf(p.out, "heavy-process lock: acquired after %s\n", text.Elapsed(now.Sub(p.began)))
	}
}
