// Package tenure is what a run does from taking the lock until it has left: it
// calls the next in line, measures itself, and leaves an entry in the history.
package tenure

import (
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/internal/forecast"
	"github.com/heavylock/heavy-lock/internal/history"
	"github.com/heavylock/heavy-lock/internal/line"
	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/memory"
	"github.com/heavylock/heavy-lock/internal/plan"
	"github.com/heavylock/heavy-lock/internal/report"
	"github.com/heavylock/heavy-lock/internal/share"
	"github.com/heavylock/heavy-lock/internal/tether"
)

// firstTick keeps all work in the background out of the hand-off.
const firstTick = 10 * time.Millisecond

// Run is who has taken the lock.
type Run struct {
	Subject history.Subject
	Arrived time.Time
	History history.Store
	Pace    plan.Pace
	// Settled is called once, when the hand-off is over, and before the release.
	Settled func()
}

// A Tenure is one taking of the lock. A run that joined another process's hold
// has a nil one, on which the methods for running a command still work.
type Tenure struct {
	run   Run
	lock  *lock.Lock
	stake Stake
	began time.Time
	meter *memory.Meter

	mu       sync.Mutex
	timers   []*time.Timer // nil once it has ended
	exitCode *int
}

// Begin starts the tenure of a run that has just taken the lock.
func Begin(l *lock.Lock, stake Stake, run Run) *Tenure {
	t := &Tenure{run: run, lock: l, stake: stake, began: time.Now(), meter: memory.NewMeter(), timers: []*time.Timer{}}
	t.run.Settled = sync.OnceFunc(run.Settled)
	t.repeat(firstTick, t.ticker())
	return t
}

// ticker returns the work in the background, which says when it is next due.
func (t *Tenure) ticker() func() time.Duration {
	var use int64
	var sampleAt time.Time
	first := true
	return func() (next time.Duration) {
		if first { // the next in line does not know yet that it is, or whom to watch
			t.run.Settled()
			t.line().Ring(line.Look)
		}
		if t.run.History != "" || t.Shared() {
			if next = time.Until(sampleAt); next <= 0 {
				use, next = t.meter.Sample()
				sampleAt = time.Now().Add(next)
			}
		}
		if limit := t.stake.tend(use, first); limit > 0 {
			next = min(next, limit)
		}
		first = false
		return next
	}
}

func (t *Tenure) line() line.Line { return line.Of(t.lock.Path()) }

// repeat calls do after a delay, and after each delay that it returns, until
// that is 0 or the tenure ends.
func (t *Tenure) repeat(delay time.Duration, do func() time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var timer *time.Timer
	timer = time.AfterFunc(delay, func() {
		next := do()
		t.mu.Lock()
		defer t.mu.Unlock()
		if next > 0 && t.timers != nil {
			timer.Reset(next)
		}
	})
	t.timers = append(t.timers, timer)
}

// ID is the id in the lock file.
func (t *Tenure) ID() string { return t.stake.hold().ID }

// Shared reports whether other runs may have the lock too.
func (t *Tenure) Shared() bool { return t.stake.hold().Terms.Shares() }

// Gate returns the locked gate, or nil.
func (t *Tenure) Gate() *os.File {
	if t == nil {
		return nil
	}
	return t.stake.gate()
}

// WarnIfHung calls say, once, if the hold comes to look hung while others wait.
func (t *Tenure) WarnIfHung(say func(warning string)) {
	if t == nil {
		return
	}
	key, pace := t.run.Subject.Key, t.run.Pace
	cost := sync.OnceValue(func() history.Cost { return history.Costs(t.run.History, key)[key] })
	t.repeat(pace.HungKnown, func() time.Duration {
		ran := time.Since(t.began)
		if left := pace.HungAfter(cost().Longest) - ran; left > 0 {
			return left
		}
		for range t.line().Places() {
			say("others are waiting for the lock, and " + report.Hung("this command", cost().Usual(), ran))
			return 0
		}
		return 5 * pace.Poll
	})
}

// End releases the lock, and wakes the line whatever became of the file. Only
// then does it write the history, so that nobody waits for that.
func (t *Tenure) End() error {
	t.mu.Lock()
	for _, timer := range t.timers {
		timer.Stop()
	}
	t.timers = nil
	entry := history.Entry{
		Subject: t.run.Subject, StartedAt: t.began, ExitCode: t.exitCode,
		Waited: t.began.Sub(t.run.Arrived), Held: time.Since(t.began),
	}
	t.mu.Unlock()

	t.run.Settled()
	over, err := t.stake.release()
	switch hold := t.stake.hold(); {
	case !over:
		t.line().Ring(line.Look) // the likeliest, before the time that it takes to plan
		forecast.RingThoseWhoFit(t.lock.Path(), hold)
	case t.run.Pace.OwesPause(hold.StartedAt, time.Now()):
		t.line().Ring(line.ReleasedLong)
	default:
		t.line().Ring(line.Released)
	}
	if t.lock.Tidy(); !t.Shared() {
		share.Of(t.lock.Path()).Tidy()
	}

	entry.Peak = t.meter.Peak()
	_ = t.run.History.Add(entry) // a convenience, whose failures --history explains
	return err
}

// Exited sets the exit code for the history. The last call counts.
func (t *Tenure) Exited(code int) {
	if t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.exitCode = &code
	}
}

// Saw counts what the kernel reported of a command that was waited for.
func (t *Tenure) Saw(peak int64) {
	if t != nil {
		t.meter.Saw(peak)
	}
}

// Run is cmd.Run for a command that belongs to the hold, and ends with it.
func (t *Tenure) Run(cmd *exec.Cmd) error {
	peak, err := tether.Run(cmd, t.Gate())
	t.Saw(peak)
	return err
}
