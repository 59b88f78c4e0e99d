// Package tenure is what a run does from taking the lock until it has left: it
// calls the next in line, measures itself, and leaves an entry in the history.
package tenure

import (
	"os"
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/internal/history"
	"github.com/heavylock/heavy-lock/internal/line"
	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/memory"
	"github.com/heavylock/heavy-lock/internal/plan"
	"github.com/heavylock/heavy-lock/internal/report"
)

// firstTick keeps all work in the background out of the hand-off.
const firstTick = 10 * time.Millisecond

// Run is who has taken the lock.
type Run struct {
	Subject history.Subject
	Arrived time.Time
	History history.Store
	Pace    plan.Pace
	// Settled is called once, when the hand-off is over.
	Settled func()
}

// A Tenure is one taking of the lock. Its methods do nothing on a nil one,
// which is what a run has that joined another process's hold.
type Tenure struct {
	run   Run
	lock  *lock.Lock
	claim *lock.Claim
	began time.Time
	meter *memory.Meter

	mu       sync.Mutex
	timers   []*time.Timer // nil once it has ended
	exitCode *int
}

// Begin starts the tenure of a run that has just taken the lock.
func Begin(l *lock.Lock, claim *lock.Claim, run Run) *Tenure {
	t := &Tenure{run: run, lock: l, claim: claim, began: time.Now(), meter: memory.NewMeter(), timers: []*time.Timer{}}
	t.run.Settled = sync.OnceFunc(run.Settled)
	called := false
	t.repeat(firstTick, func() (next time.Duration) {
		if !called { // the next in line does not know yet that it is, or whom to watch
			called = true
			t.line().Ring(line.Look)
			t.run.Settled()
		}
		if run.History != "" {
			_, next = t.meter.Sample()
		}
		return next
	})
	return t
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
func (t *Tenure) ID() string { return t.claim.Holder.ID }

// Gate returns the locked gate, or nil.
func (t *Tenure) Gate() *os.File {
	if t == nil {
		return nil
	}
	return t.claim.Gate()
}

// WarnIfHung calls say, once, if the hold comes to look hung while others wait.
func (t *Tenure) WarnIfHung(say func(warning string)) {
	if t == nil {
		return
	}
	key, pace := t.run.Subject.Key, t.run.Pace
	cost := sync.OnceValue(func() history.Cost { return t.run.History.Costs(key)[key] })
	t.repeat(pace.HungKnown, func() time.Duration {
		ran := time.Since(t.began)
		if left := pace.HungAfter(cost().Longest) - ran; left > 0 {
			return left
		}
		for range t.line().Places(&t.claim.Holder) {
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
		Subject: t.run.Subject, StartedAt: t.claim.Holder.StartedAt, ExitCode: t.exitCode,
		Waited: t.began.Sub(t.run.Arrived), Held: time.Since(t.began),
	}
	t.mu.Unlock()

	bell := line.Released
	if t.run.Pace.OwesPause(t.claim.Holder.StartedAt, time.Now()) {
		bell = line.ReleasedLong
	}
	err := t.claim.Release()
	t.line().Ring(bell)
	t.lock.Tidy()

	t.run.Settled()
	entry.Peak = t.meter.Peak()
	_ = t.run.History.Add(entry) // a convenience, whose failures --history explains
	return err
}
