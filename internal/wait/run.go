// Package wait takes one run from its arrival to the lock. It looks, asks the
// package plan what to do, and does it.
package wait

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/heavylock/heavy-lock/internal/forecast"
	"github.com/heavylock/heavy-lock/internal/history"
	"github.com/heavylock/heavy-lock/internal/line"
	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/plan"
	"github.com/heavylock/heavy-lock/internal/proc"
	"github.com/heavylock/heavy-lock/internal/record"
	"github.com/heavylock/heavy-lock/internal/report"
	"github.com/heavylock/heavy-lock/internal/step"
	"github.com/heavylock/heavy-lock/internal/tenure"
)

// briefly is how long Try lets another run finish with the gate.
const briefly = 250 * time.Millisecond

// A Run is one call's way to the lock.
type Run struct {
	entrant
	who     tenure.Run
	turn    plan.Turn
	sleeper sleeper
	seat    seat
	report  *report.Reporter

	seen    lock.View          // at the last look
	blocked *record.InUseError // what stopped the last attempt
}

// New fixes the run's place in the line, and touches no file of the lock.
func New(req Request) (*Run, error) {
	cwd, err := syscall.Getwd() // with symlinks resolved, as other implementations record it
	if err != nil {
		cwd = os.Getenv("PWD") // deleted, which need not stop the work
	}
	r := &Run{entrant: entrant{lock: lock.New(req.Path)}, turn: plan.Turn{Pace: req.Pace}, report: report.New(report.NewOutbox(req.Stderr), req.Pace.Remind)}
	r.me = record.Holder{ID: req.ID, PID: os.Getpid(), Command: req.Command, Cwd: cwd, StartedAt: time.Now()}
	r.me.Terms.Namespace = proc.Namespace()
	r.who = tenure.Run{Arrived: r.me.StartedAt, History: history.Store(req.History), Pace: req.Pace}
	if req.History != "" {
		r.who.Subject = history.Identify(cmp.Or(req.KnownAs, req.Command), cwd)
		r.me.Terms.Key = r.who.Subject.Key
	}
	r.me.Terms = req.terms(r.me.Terms, r.who.Subject)
	r.seat = seat{store: r.who.History, who: r.who.Subject.Who(req.Path), arrival: line.Arrival(), first: req.First}
	r.who.Settled, r.sleeper.lock = r.settle, r.lock
	r.drawTicket()
	r.report.Advise, r.report.Holders = r.advise, r.holders
	if err := r.identify(); err != nil {
		return nil, err
	}
	if len(r.me.Command) > record.MaxSize || len(r.me.Terms.AddTo(r.me.Encode())) > record.MaxSize {
		return nil, errors.New("the command's name makes a record larger than 16 MiB")
	}
	return r, nil
}

func (r *Run) drawTicket() {
	r.sleeper.ticket = line.NewTicket(line.Of(r.lock.Path()), r.me.ID, r.me.Note(), r.seat.arrival, r.seat.first)
}

// settle is what a run that has the lock leaves until its command has started.
func (r *Run) settle() {
	r.sleeper.leave()
	r.seat.useUp()
}

// arrive makes the first try, which for a free lock is all that a run does.
func (r *Run) arrive() (*tenure.Tenure, time.Duration, error) {
	held, pause, err := r.try()
	if held != nil || err != nil {
		return held, 0, err
	}
	// Better to fail now than when the turn has come.
	if err := record.Writable(filepath.Dir(r.lock.Path())); record.UnlessMissing(err) != nil {
		return nil, 0, FileError{err}
	}
	if r.seat.resume() {
		r.drawTicket()
		return r.try()
	}
	return nil, pause, nil
}

// Wait stands in line until it takes the lock, fails or is cancelled.
func (r *Run) Wait(ctx context.Context) (*tenure.Tenure, error) {
	held, pause, err := r.arrive()
	if held != nil {
		return held, nil
	} else if err != nil {
		r.seat.place.Leave()
		return nil, err
	}
	r.seat.keep()
	for held == nil && err == nil {
		r.seat.place.Touch()
		// The ticket comes before the status line, so that whoever has seen
		// the line knows that this run has its place.
		if !r.sleeper.ticket.Post() {
			step.Reach(r.me.ID, "queued")
			r.sleeper.sleep(ctx, min(pause, r.tell(time.Now())), r.seen)
		}
		if err = ctx.Err(); err == nil {
			held, pause, err = r.try()
		}
	}
	if err != nil {
		r.sleeper.leave()
		r.seat.place.Leave()
		line.Of(r.lock.Path()).Ring(line.Look) // our turn may have come
		return nil, err
	}
	r.report.Acquired(time.Now())
	return held, nil
}

// Try takes the lock only if that needs no place in the line. Otherwise it
// fails with a *Busy.
func (r *Run) Try(ctx context.Context) (held *tenure.Tenure, err error) {
	defer func() {
		if held == nil {
			r.seat.place.Leave()
		}
	}()
	var since time.Time // the end of the first attempt, however slow that was
	for try := r.arrive; ctx.Err() == nil; try = r.try {
		held, pause, err := try()
		if held != nil || err != nil {
			return held, err
		}
		// A dead holder's guard keeps the gate until the command has ended too.
		holder := r.seen.Holder
		ending := r.seen.Gated && !holder.Terms.Foreign() && proc.Gone(holder.PID)
		if since.IsZero() && (r.blocked != nil || ending) {
			since = time.Now()
		} else if r.blocked == nil && !ending || time.Since(since) >= briefly {
			return nil, &Busy{Holder: holder, Blocked: r.blocked, Advice: cmp.Or(report.IfAncestor(r.holders()), r.advise())}
		}
		r.sleeper.ticket.Sleep(ctx, min(pause, glance))
	}
	return nil, ctx.Err()
}

// try looks at the lock, and takes it if it is free and this run's turn.
// Otherwise it returns how long to pause before the next try.
func (r *Run) try() (*tenure.Tenure, time.Duration, error) {
	seen, err := r.look()
	if err != nil {
		return nil, 0, FileError{err}
	}
	if stake, blocked := r.join(r.seen, r.sleeper.ticket); stake != nil {
		return tenure.Begin(r.lock, stake, r.who), 0, nil
	} else if r.blocked = blocked; blocked != nil {
		return nil, min(r.turn.Poll, peek), nil
	}
	var move plan.Move
	if r.turn, move = r.turn.Next(seen); !move.Take {
		return nil, move.Sleep, nil
	}
	if err := r.identify(); err != nil {
		return nil, 0, err
	}
	stake, err := r.take(r.report.RunsAlone)
	if errors.As(err, &r.blocked) {
		r.turn, move = r.turn.Blocked(seen.Now)
		return nil, move.Sleep, nil
	}
	if err != nil {
		return nil, 0, FileError{err}
	}
	return tenure.Begin(r.lock, stake, r.who), 0, nil
}

// look gathers what the next move depends on. It walks the line only when the
// lock is free, and not even then if the bell has said that this run is first.
func (r *Run) look() (plan.Seen, error) {
	view, err := r.lock.Look()
	if err != nil {
		return plan.Seen{}, err
	}
	ended, bell := r.seen.Holder, r.sleeper.heard()
	r.seen, r.blocked = view, nil
	seen := plan.Seen{Now: time.Now(), Held: view.Holder != nil}
	if !seen.Held && !bell.GivesTurn() {
		seen.Ahead = r.sleeper.ticket.RingAhead(r.turn.Passed)
	}
	switch bell {
	case line.Released:
	case line.ReleasedLong:
		seen.Pause = r.turn.Mark > 0
	default: // the holder did not say, so go by the last one seen; a death earns no pause
		seen.Pause = ended != nil && !view.Stale && r.turn.OwesPause(ended.StartedAt, seen.Now)
	}
	return seen, nil
}

// tell prints what is due, and returns how long until more is.
func (r *Run) tell(now time.Time) time.Duration {
	if r.seen.Holder != nil {
		return r.report.Waiting(r.seen.Holder, now)
	}
	if r.blocked != nil {
		r.report.Blocked(r.blocked, now.Sub(r.turn.BlockedAt))
	}
	return r.turn.Poll
}

func (r *Run) advise() string {
	return forecast.Advise(r.lock.Path(), r.seen.Holder, r.sleeper.ticket.Ahead(), r.me.Note(), r.who.History, r.turn.Pace)
}

// holders describes each process that has the lock.
func (r *Run) holders() (all []record.Waiter) {
	for _, row := range forecast.Running(r.lock.Path(), r.seen.Holder) {
		all = append(all, row.Waiter)
	}
	return all
}
