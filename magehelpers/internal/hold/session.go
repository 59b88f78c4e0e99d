package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/heavylock/heavy-lock/internal/acquire"
	"github.com/heavylock/heavy-lock/internal/request"
)

// A session is one wait for the lock, and then the hold, with all their users. The wait has
// a goroutine of its own, so that any one user can give up while the others wait on.
type session struct {
	request     request.Request
	stopWaiting context.CancelFunc
	waitOver    chan struct{} // closed once the next three are set

	handle     *acquire.Handle // may be set even with an error
	err        error
	usersSteps int // the limit in the user's variable or settings file

	// These are guarded by mu.
	users   int
	outcome outcome
}

// An outcome is how the work of a session's users has ended so far.
type outcome struct {
	exitCode int  // of the first user that failed, or 0
	unsure   bool // a user has left without knowing how its work ended
}

// enterSession makes the caller a user of the current session, or of a new one, and waits
// until that has the lock. Unless it fails, the caller must leave the session. firstCommand
// is the caller's command, or nil if its work is the whole process.
func enterSession(ctx context.Context, firstCommand []string) (s *session, began bool, err error) {
	if interrupted.Load() {
		return nil, false, errInterrupted
	}
	mu.Lock()
	began = current == nil || !current.canServe(ctx)
	if began {
		current = beginSession(ctx, firstCommand)
	}
	s = current
	s.users++
	mu.Unlock()

	err = s.await(ctx)

	mu.Lock()
	defer mu.Unlock()
	if err != nil {
		return nil, false, errors.Join(err, s.leave(nil))
	}
	current = s // one that was begun meanwhile may be waiting for this very hold
	s.applySteps()
	return s, began, nil
}

// beginSession starts a wait for the lock. The caller must have mu.
func beginSession(ctx context.Context, firstCommand []string) *session {
	req := request.Request{Options: options, Caller: request.Mage, FirstCommand: firstCommand}
	req.Command = cmp.Or(req.Command, request.OwnCommandLine(filepath.Base(os.Args[0])))
	req.Number = taken[req.Command] + 1

	// No single caller's cancellation ends the wait: the last to leave does.
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s := &session{request: req, stopWaiting: cancel, waitOver: make(chan struct{})}
	go func() {
		defer close(s.waitOver)
		policy, _ := req.Policy() // a fault in it is for the run that takes the lock to report
		s.usersSteps = policy.Steps
		s.err = untilInterrupted(ctx, func(ctx context.Context) (err error) {
			s.handle, err = acquire.Acquire(ctx, req)
			return err
		})
	}()
	return s
}

// canServe reports whether a new caller with a context may use the session.
func (s *session) canServe(ctx context.Context) bool {
	if s.isWaiting() {
		// A caller that brings a hold from heavylock must not share a wait, which
		// may be for that very hold.
		return acquire.FromContext(ctx) == nil
	}
	return s.hasLock() && s.handle.HoldGoesOn()
}

func (s *session) isWaiting() bool {
	select {
	case <-s.waitOver:
		return false
	default:
		return true
	}
}

func (s *session) hasLock() bool { return !s.isWaiting() && s.err == nil }

// await returns nil once the session has the lock.
func (s *session) await(ctx context.Context) error {
	select {
	case <-s.waitOver:
		return cmp.Or(s.err, ctx.Err())
	case <-ctx.Done():
		return fmt.Errorf("stopped waiting for the lock: %w", ctx.Err())
	}
}

// steps returns the limit that the magefile or its user has set: a number, settings.StepsOff,
// or 0 if there is none. The session must have the lock, and the caller mu.
func (s *session) steps() int { return cmp.Or(options.Steps, s.usersSteps) }

// applySteps makes that limit the hold's.
func (s *session) applySteps() { s.handle.LimitSteps(max(0, s.steps())) }

// leave counts a user out, whose work has ended with an exit code, or nil if that is not known.
// The last one ends the wait, or releases the lock. The caller must have mu, so that the next
// session never waits for this one.
func (s *session) leave(exitCode *int) error {
	if exitCode == nil {
		s.outcome.unsure = true
	} else if s.outcome.exitCode == 0 {
		s.outcome.exitCode = *exitCode
	}
	s.users--
	if s.users > 0 {
		return nil
	}

	if current == s {
		current = nil
	}
	s.stopWaiting()
	<-s.waitOver
	if s.handle == nil {
		return nil
	}
	if s.handle.Hold() != nil {
		taken[s.request.Command]++
	}
	// The hold has succeeded only if all of its work is known to have.
	if s.outcome.exitCode != 0 || !s.outcome.unsure {
		s.handle.SetExitCode(s.outcome.exitCode)
	}
	return s.handle.Release()
}
