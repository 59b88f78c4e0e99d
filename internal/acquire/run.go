package acquire

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/heavylock/heavy-lock/internal/explain"
	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/lock/protocol"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// A Run is one request on its way to the lock. It is used once, by [Run.Wait] or
// [Run.Try], and by one goroutine. wait.go has those two loops, and attempt.go the
// single attempt that they repeat.
type Run struct {
	spec      Spec
	lock      *lock.Lock
	self      record.Holder // the record that it will write; StartedAt is its arrival
	identity  protocol.Identity
	need      *need
	place     *place
	entrance  entrance
	explainer *explain.Waiter

	waiter  plan.Waiter
	view    lock.View            // the lock, at the last look
	blocked *safefile.InUseError // what stopped the last attempt, if anything
}

// NewRun fixes a run's place in the line. It touches no file of the lock.
func NewRun(spec Spec) *Run {
	arrived := time.Now()
	cwd := workingFolder()
	planner := forecast.Planner{LockPath: spec.Path, History: history.Store(spec.History)}
	r := &Run{
		spec:      spec,
		lock:      lock.New(spec.Path),
		need:      newNeed(spec, identify(spec, cwd)),
		explainer: explain.NewWaiter(spec.Stderr, planner, spec.Pace),
		waiter:    plan.Waiter{Pace: spec.Pace},
	}
	r.explainer.FromMage = spec.Caller == holding.Mage
	r.self = record.Holder{
		ID:        spec.ID,
		PID:       os.Getpid(),
		Command:   spec.Command,
		Cwd:       cwd,
		StartedAt: arrived,
		Terms:     r.need.terms(),
	}
	r.place = newPlace(spec, r.lock, r.need.subject, r.self.Note())
	r.entrance = entrance{lock: r.lock, planner: planner, poll: spec.Pace.Poll}
	return r
}

// workingFolder has its symlinks resolved, as other implementations record it.
func workingFolder() string {
	cwd, err := syscall.Getwd()
	if err != nil {
		return os.Getenv("PWD") // it was deleted, which need not stop the work
	}
	return cwd
}

// identify returns what the history knows a run by, or the zero Subject if none is kept.
func identify(spec Spec, cwd string) history.Subject {
	if spec.History == "" {
		return history.Subject{}
	}
	folder := cwd
	if spec.Dir != "" {
		folder = spec.Dir
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(cwd, folder)
		}
		if resolved, err := filepath.EvalSymlinks(folder); err == nil {
			folder = resolved
		}
	}
	return history.Identify(spec.Command, folder).Numbered(spec.Number)
}

// checkRecord fails if the run could never write its record.
func (r *Run) checkRecord() error {
	if err := r.readStartTime(); err != nil {
		return err
	}
	// Others would refuse to read a larger record. The first test spares encoding it.
	if len(r.self.Command) > safefile.MaxSize || len(r.self.Terms.AddTo(r.self.Encode())) > safefile.MaxSize {
		return errors.New("the command's name makes a record larger than 16 MiB")
	}
	return nil
}

// readStartTime applies rule 5: after an error, the run must not take the lock.
func (r *Run) readStartTime() (err error) {
	r.self.ProcessStartedAt, err = r.identity.StartTime()
	return err
}

// holdConfig describes the run to the hold that it is about to begin.
func (r *Run) holdConfig() holding.Config {
	return holding.Config{
		Lock:         r.lock,
		RunID:        r.spec.ID,
		Subject:      r.need.subject,
		Arrived:      r.self.StartedAt,
		History:      history.Store(r.spec.History),
		Pace:         r.spec.Pace,
		Caller:       r.spec.Caller,
		Steps:        r.spec.Steps,
		GiveWayAfter: r.spec.giveWayAfter(),
		Guard:        r.spec.Guard && r.need.budget > 0,
		Budget:       r.need.budget,
		Need:         r.self.Terms.Need,
		NeedGiven:    r.spec.Need > 0,
		NeedGuessed:  r.need.isGuess(),
		Say:          r.explainer.Say,
		LeaveLine:    r.place.leave,
	}
}
