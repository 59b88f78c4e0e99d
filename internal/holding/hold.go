// Package holding is what a run does from the moment that it has the lock until it
// has given it back.
//
// A [Hold] does nothing at first, so that its command starts as soon as it can. Then,
// in the background, it leaves the line (hold.go) and samples its work (work.go,
// monitor.go). The samples give the peak for the history, and show a command that idles,
// which may give way (idle.go). With the guard on, they decide whether a command must
// end (guard.go), and what its user is told (verdict.go). [Hold.Release] gives the lock
// back, wakes the next waiter, and adds an entry to the history (release.go).
package holding

import (
	"math/rand/v2"
	"os"
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/lock/share"
	"github.com/heavylock/heavy-lock/internal/lock/steps"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
)

const (
	// startDelay keeps all work in the background out of the hand-off.
	startDelay = 10 * time.Millisecond
	// repairEvery is about how long a killed member or keeper goes unnoticed.
	repairEvery = 200 * time.Millisecond
)

// Config is what a hold needs to know of the run that took the lock.
type Config struct {
	Lock    *lock.Lock
	RunID   string
	Subject history.Subject // what the history knows the run by
	Arrived time.Time       // when it asked for the lock
	History history.Store
	Pace    plan.Pace

	Caller Caller

	// Steps is how many of the hold's steps may work at once, or 0 for any number.
	Steps int
	// GiveWayAfter is how long the command must have been idle to give way, or 0 if it never does.
	GiveWayAfter time.Duration

	Guard     bool  // end the commands when memory is short
	Budget    int64 // bytes; 0 unless the run shares or is guarded
	Need      int64 // the bytes that were allowed for the run, or 0
	NeedGiven bool  // the user gave Need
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
	config    Config
	began     time.Time
	leaveLine func() // config.LeaveLine, made safe to call twice
	work      work
	limit     *steps.Limit // nil if its steps take no turns

	lockTimers timers // what it does only while it has the lock
	monitoring timers // what goes on after it has given way
	giveBack   sync.Once
	releaseErr error

	// Exactly one of these is set.
	exclusive *lock.Exclusive
	member    *share.Member

	mu       sync.Mutex
	peak     int64
	exitCode *int              // nil while the outcome is not known
	verdict  *OutOfMemoryError // the last on which the guard ended something, if any
}

// Alone begins the hold of a run that has just taken the lock for itself.
func Alone(exclusive *lock.Exclusive, config Config) *Hold {
	h := &Hold{exclusive: exclusive}
	h.begin(config)
	return h
}

// AsMember begins the hold of a run that has just entered a shared hold.
func AsMember(member *share.Member, config Config) *Hold {
	h := &Hold{member: member}
	h.begin(config)
	return h
}

func (h *Hold) begin(config Config) {
	h.config = config
	h.began = time.Now()
	h.leaveLine = sync.OnceFunc(config.LeaveLine)
	if config.Steps > 0 {
		var err error
		h.limit, err = h.steps().SetLimit(config.Steps)
		if err != nil {
			config.Say("cannot make the steps take turns, so each starts at once: " + err.Error())
		}
	}
	h.lockTimers.after(startDelay, h.startBackgroundWork)
}

// startBackgroundWork runs once, when the hand-off is over. A hold that is
// shorter than startDelay never pays for it.
func (h *Hold) startBackgroundWork() {
	h.leaveLine()
	// The next in line does not know yet that it is first, or whom to watch.
	h.line().Ring(line.Look)
	m := newMonitor(h)
	h.monitoring.repeat(m.firstPause(), m.tick)
	if h.Shared() {
		h.planner().RingThoseWhoFit(h.record())
		h.lockTimers.repeat(repairEvery, h.repair)
	}
}

// repair does for a killed member what it could not do itself: it rings the
// waiters that fit now. It returns the time until it is next due.
func (h *Hold) repair() time.Duration {
	members, foundDead := h.member.Repair()
	if foundDead {
		h.planner().RingThoseWhoFit(h.record())
	}
	// Each repair reads every member's note. So many members take turns, at random
	// moments, and between them make as many repairs as one would.
	if members <= 1 {
		return repairEvery
	}
	mean := repairEvery * time.Duration(members)
	return mean/2 + rand.N(mean)
}

func (h *Hold) line() line.Line { return line.Of(h.config.Lock.Path()) }

func (h *Hold) steps() steps.Folder { return steps.Of(h.config.Lock.Path(), h.config.RunID) }

func (h *Hold) planner() forecast.Planner {
	return forecast.Planner{LockPath: h.config.Lock.Path(), History: h.config.History}
}

// record returns what the lock file said when this run got the lock.
func (h *Hold) record() *record.Holder {
	if h.Shared() {
		return h.member.Record()
	}
	return h.exclusive.Record()
}

// ID is the id in the lock file. All members of a shared hold have the same one.
func (h *Hold) ID() string { return h.record().ID }

// Shared reports whether other runs may have the lock too.
func (h *Hold) Shared() bool { return h.member != nil }

// Address is what the hold's commands are told beside its id. It is zero where the id
// says all: the run is alone, and neither limits its steps nor has a guard to count them.
func (h *Hold) Address() steps.Address {
	if !h.Shared() && h.config.Steps == 0 && !h.config.Guard {
		return steps.Address{}
	}
	return steps.Address{Hold: h.ID(), Run: h.config.RunID}
}

// Gate returns the locked gate, or nil on a file system without flock. A process
// that inherits it keeps other runs out after this one has died.
func (h *Hold) Gate() *os.File {
	if h.Shared() {
		return h.member.Gate()
	}
	return h.exclusive.Gate()
}

// SetExitCode records how the work ended, for the history. The last call counts.
func (h *Hold) SetExitCode(code int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.exitCode = &code
}

// AddPeak counts a figure toward the hold's peak: a sample, or what the kernel says of
// a command that has ended, which shows a spike that fell between two samples.
func (h *Hold) AddPeak(bytes int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.peak = max(h.peak, bytes)
}

func (h *Hold) setVerdict(verdict *OutOfMemoryError) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.verdict = verdict
}
