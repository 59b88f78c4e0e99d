package acquire

import (
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/lock/line"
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
	req      Request
	lock     *lock.Lock
	planner  forecast.Planner
	subject  history.Subject // zero if no history is kept
	self     record.Holder   // the record that it will write; StartedAt is its arrival
	identity protocol.Identity
	reporter *reporter

	budget    int64              // 0 unless it shares or is guarded
	estimator *history.Estimator // nil unless it shares

	// Its place in the line.
	ticket      *line.Ticket
	arrival     int64
	place       *line.Place // kept for a retry; may be nil
	soughtPlace bool        // it has looked for an earlier try's place

	// What it remembers between attempts.
	turn    plan.Turn
	sleeper sleeper
	view    lock.View            // the lock, at the last look
	blocked *safefile.InUseError // what stopped the last attempt, if anything
	joining joining
	named   namedMember
}

// NewRun fixes a run's place in the line. It touches no file of the lock.
func NewRun(req Request) (*Run, error) {
	cwd := workingFolder()
	r := &Run{
		req:     req,
		lock:    lock.New(req.Path),
		planner: forecast.Planner{LockPath: req.Path, History: req.store()},
		self: record.Holder{
			ID:        req.ID,
			PID:       os.Getpid(),
			Command:   req.Command,
			Cwd:       cwd,
			StartedAt: time.Now(),
		},
		reporter: newReporter(req.Stderr, req.Pace.Remind),
		turn:     plan.Turn{Pace: req.Pace},
	}
	r.sleeper.lock = r.lock
	if req.History != "" {
		r.subject = history.Identify(req.Command, cwd)
	}
	r.setTerms()
	r.takeTicket(line.Arrival())
	if err := r.readStartTime(); err != nil {
		return nil, err
	}
	// Others would refuse to read a larger record. The first test spares encoding it.
	if len(req.Command) > safefile.MaxSize || len(r.self.Terms.AddTo(r.self.Encode())) > safefile.MaxSize {
		return nil, errors.New("the command's name makes a record larger than 16 MiB")
	}
	return r, nil
}

// workingFolder has its symlinks resolved, as other implementations record it.
func workingFolder() string {
	cwd, err := syscall.Getwd()
	if err != nil {
		return os.Getenv("PWD") // it was deleted, which need not stop the work
	}
	return cwd
}

// readStartTime applies rule 5: after an error, the run must not take the lock.
func (r *Run) readStartTime() (err error) {
	r.self.ProcessStartedAt, err = r.identity.StartTime()
	return err
}

// holdConfig describes the run to the hold that it is about to begin.
func (r *Run) holdConfig() holding.Config {
	return holding.Config{
		Lock:        r.lock,
		Subject:     r.subject,
		Need:        r.self.Terms.Need,
		Arrived:     r.self.StartedAt,
		History:     r.req.store(),
		Pace:        r.req.Pace,
		Caller:      r.req.Caller,
		Guard:       r.req.Guard && r.budget > 0,
		Budget:      r.budget,
		NeedGiven:   r.req.Need > 0,
		NeedGuessed: r.estimator != nil && r.req.Need == 0 && r.estimator.IsGuess(),
		Say:         r.reporter.say,
		LeaveLine:   r.leaveLine,
	}
}
