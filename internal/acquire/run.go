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
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// A Run is one request on its way to the lock. It is used once, by [Run.Wait] or
// [Run.Try], and by one goroutine. wait.go has those two loops, and attempt.go the
// single attempt that they repeat.
type Run struct {
	req       request.Request // resolved
	lock      *lock.Lock
	self      record.Holder // the record that it will write; StartedAt is its arrival
	identity  protocol.Identity
	subject   history.Subject
	estimator *history.Estimator // nil unless it shares
	place     *place
	entrance  entrance
	progress  *progress

	waiter  plan.WaitState
	view    lock.View            // the lock, at the last look
	blocked *safefile.InUseError // what stopped the last attempt, if anything
}

// NewRun fixes the place in the line of a request that is resolved. It touches no file of
// the lock, and reads the history only if the run shares.
func NewRun(req request.Request) *Run {
	arrived := time.Now()
	cwd := workingFolder()
	if req.Settings.Slots > 1 || req.Settings.Guard {
		req.Settings.Budget = req.Settings.BudgetOrDefault()
	}
	r := &Run{
		req:      req,
		lock:     lock.New(req.LockFile),
		subject:  identify(req, cwd),
		progress: newProgress(req),
		waiter:   plan.WaitState{Pace: req.Pace},
	}
	// With no budget, the machine has not said what it has, so nothing is known to fit.
	if req.Settings.Slots > 1 && req.Settings.Budget > 0 {
		r.estimator = req.History().Estimator(r.subject)
	}
	r.lock.OnKept(func(path string) { r.progress.Say(explain.KeptFile(req.LockFile, path)) })
	r.self = record.Holder{
		ID:        req.ID,
		PID:       os.Getpid(),
		Command:   req.Command,
		Cwd:       cwd,
		StartedAt: arrived,
		Terms:     r.terms(),
	}
	r.place = newPlace(req, r.lock, r.subject, r.self.Note())
	r.entrance = entrance{lock: r.lock, planner: req.Planner(), poll: req.Pace.Poll}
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
func identify(req request.Request, cwd string) history.Subject {
	if req.History() == "" {
		return history.Subject{}
	}
	folder := cwd
	if req.Dir != "" {
		folder = req.Dir
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(cwd, folder)
		}
		if resolved, err := filepath.EvalSymlinks(folder); err == nil {
			folder = resolved
		}
	}
	return history.Identify(req.MaskedCommand(), folder).Numbered(req.Number)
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

// arrival describes the run to the hold that it is about to begin.
func (r *Run) arrival() holding.Arrival {
	return holding.Arrival{
		Request:     r.req,
		Note:        r.self.Note(),
		Subject:     r.subject,
		NeedGuessed: r.learnsNeed() && r.estimator.IsGuess(),
		Say:         r.progress.Say,
		LeaveLine:   r.place.leave,
	}
}
