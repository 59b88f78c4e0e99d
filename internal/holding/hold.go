// Package holding is what a run does from the moment that it has the lock until it
// has given it back.
//
// A [Hold] does nothing at first, so that its command starts as soon as it can. Then,
// in the background, it leaves the line (hold.go) and samples its work (work.go,
// monitor.go). The samples give the peak for the history, and show a command that idles or
// stalls, which may give way (idle.go). With the guard on, they decide whether a command must
// end (guard.go), and what its user is told (verdict.go). [Hold.Release] gives the lock
// back, wakes the next waiter, and adds an entry to the history (release.go).
package holding

import (
	"os"
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/lock/share"
	"github.com/heavylock/heavy-lock/internal/lock/steps"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// startDelay keeps all work in the background out of the hand-off.
const startDelay = 10 * time.Millisecond

// An Arrival is a run at the moment that it gets the lock.
type Arrival struct {
	request.Request // resolved

	Note    record.Note     // what it said of itself while it waited
	Subject history.Subject // what the history knows it by
	// NeedGuessed says that the command has not succeeded yet, so that waiters with
	// the same command will learn something from this hold.
	NeedGuessed bool

	// Say prints one line for the run's own user.
	Say func(message string)
	// LeaveLine removes the run's ticket and its kept place. The hold calls it
	// once, after the command has had time to start and before the release, so
	// that these file operations do not slow the hand-off.
	LeaveLine func()
}

// A Hold is one taking of the lock by this process. It is safe for concurrent use.
type Hold struct {
	run       Arrival
	record    *record.Holder // what the lock file said when the run got the lock
	began     time.Time
	leaveLine func() // run.LeaveLine, made safe to call twice
	work      work
	limit     *steps.Limit // nil if its steps take no turns

	lockTimers timers     // what it does only while it has the lock
	monitoring timers     // what goes on after it has given way
	changing   sync.Mutex // held while it gives way, and while it ends
	ended      bool
	releaseErr error

	mu          sync.Mutex
	tenure      tenure
	activity    record.Activity // as last published
	sampledCPU  time.Duration
	commandsCPU time.Duration // of those that have ended
	cutShort    bool
	peak        int64
	exitCode    *int              // nil while the outcome is not known
	verdict     *OutOfMemoryError // the last on which the guard ended something, if any
}

// Alone begins the hold of a run that has just taken the lock for itself.
func Alone(exclusive *lock.Exclusive, run Arrival) *Hold {
	return begin(alone{exclusive}, exclusive.Record(), run)
}

// AsMember begins the hold of a run that has just entered a shared hold.
func AsMember(m *share.Member, run Arrival) *Hold { return begin(member{m}, m.Record(), run) }

func begin(t tenure, holder *record.Holder, run Arrival) *Hold {
	h := &Hold{run: run, record: holder, tenure: t, began: time.Now(), leaveLine: sync.OnceFunc(run.LeaveLine)}
	if run.Settings.Steps > 0 {
		var err error
		h.limit, err = h.steps().SetLimit("", run.Settings.Steps)
		if err != nil {
			run.Say(err.Error())
		}
	}
	h.lockTimers.after(startDelay, h.startBackgroundWork)
	return h
}

// startBackgroundWork runs once, when the hand-off is over. A hold that is
// shorter than startDelay never pays for it.
func (h *Hold) startBackgroundWork() {
	h.leaveLine()
	// The next in line does not know yet that it is first, or whom to watch.
	h.line().Ring(line.Look)
	m := newMonitor(h)
	h.monitoring.repeat(m.firstPause(), m.tick)
	h.currentTenure().tend(h)
}

func (h *Hold) line() line.Line { return line.Of(h.run.LockFile) }

func (h *Hold) steps() steps.Folder { return steps.Of(h.run.LockFile, h.run.ID) }

func (h *Hold) currentTenure() tenure {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.tenure
}

// publish changes what the hold tells the other runs of its work.
func (h *Hold) publish(change func(*record.Activity)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change(&h.activity)
	h.tenure.Publish(h.activity)
}

// publishFigures publishes what a sample has shown.
func (h *Hold) publishFigures(figures record.Activity) {
	h.publish(func(activity *record.Activity) {
		figures.Commands = activity.Commands
		*activity = figures
	})
}

// ID is the id in the lock file. All members of a shared hold have the same one.
func (h *Hold) ID() string { return h.record.ID }

// Shared reports whether other runs may have the lock too.
func (h *Hold) Shared() bool { return h.record.Terms.Shares() }

// Address is what the hold's commands are told beside its id. It is zero where the id
// says all: the run is alone, and neither limits its steps nor has a guard to count them.
func (h *Hold) Address() steps.Address {
	if !h.Shared() && h.run.Settings.Steps <= 0 && !h.run.Settings.Guard {
		return steps.Address{}
	}
	return steps.Address{Hold: h.ID(), Run: h.run.ID}
}

// Files returns the open files by which the run has the lock. A process that inherits them
// keeps the run's place after this one has died.
func (h *Hold) Files() []*os.File { return h.currentTenure().Files() }

// SetExitCode records how the work ended, for the history. The last call counts.
func (h *Hold) SetExitCode(code int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.exitCode = &code
}

// SetCutShort records that the work was told to end, so that it is no success whatever its exit code.
func (h *Hold) SetCutShort() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.cutShort = true
}

// AddSpent counts what the kernel says of a command that has ended. That shows a spike of
// memory between two samples, and the processor time since the last.
func (h *Hold) AddSpent(spent proctree.Spent) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.peak = max(h.peak, spent.Peak)
	h.commandsCPU += spent.CPU
}

// addSample counts the bytes in use at a sample, and the processor time up to it.
func (h *Hold) addSample(bytes int64, cpu time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.peak = max(h.peak, bytes)
	h.sampledCPU = cpu
}

func (h *Hold) setVerdict(verdict *OutOfMemoryError) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.verdict = verdict
}

func (h *Hold) wasEndedByGuard() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.verdict != nil
}
