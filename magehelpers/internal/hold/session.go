package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/acquire"
	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/request"
)

var errInterrupted = errors.New("interrupted while waiting for the lock")

// A session is one wait for the lock, and then the hold, with all their users.
type session struct {
	request  request.Request
	cancel   context.CancelFunc // ends the wait
	waitOver chan struct{}      // closed once handle and err are set
	handle   *acquire.Handle
	err      error

	// These are guarded by mu.
	users   int
	failure int  // the exit code of the first user that failed, or 0
	unsure  bool // a user has left without knowing how its work ended
}

// useSession counts the caller in, and reports whether that began a new session.
func useSession(ctx context.Context, work Work) (s *session, began bool, err error) {
	mu.Lock()
	defer mu.Unlock()
	if interrupted {
		return nil, false, errInterrupted
	}
	if !current.canServe(ctx) {
		// No single caller's cancellation ends the wait: the last to leave does.
		waitCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		current = &session{request: newRequest(work), cancel: cancel, waitOver: make(chan struct{})}
		go current.wait(waitCtx)
	}
	current.users++
	return current, current.users == 1, nil
}

// newRequest is for a hold that some work begins. The caller must have mu.
func newRequest(work Work) request.Request {
	req := request.Request{Options: options, Caller: request.Mage, FirstCommand: work.argv}
	req.Command = cmp.Or(req.Command, request.OwnCommandLine(filepath.Base(os.Args[0])))
	req.Number = taken[req.Command] + 1
	return req
}

// canServe reports whether a new caller may use the session, which may be nil.
func (s *session) canServe(ctx context.Context) bool {
	if s == nil {
		return false
	}
	if s.isWaiting() {
		// A caller that brings a hold from heavylock must not share a wait, which
		// may be for that very hold.
		return acquire.FromContext(ctx) == nil
	}
	return s.err == nil
}

func (s *session) isWaiting() bool {
	select {
	case <-s.waitOver:
		return false
	default:
		return true
	}
}

// wait gets the lock, in a goroutine of its own.
func (s *session) wait(ctx context.Context) {
	defer close(s.waitOver)
	s.handle, s.err = acquireUnlessInterrupted(ctx, s.request)
}

// acquireUnlessInterrupted watches for Ctrl-C itself, since most callers have no context
// from Mage. Even with errInterrupted it may return a handle, which must be released.
func acquireUnlessInterrupted(ctx context.Context, req request.Request) (*acquire.Handle, error) {
	// The context alone would miss a Ctrl-C that comes just as the lock does.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)

	handle, err := acquire.Acquire(ctx, req)

	stop()
	signal.Stop(interrupts) // returns only when a signal under way has been delivered
	if len(interrupts) > 0 {
		return handle, errInterrupted
	}
	return handle, acquire.Retype[heavylock.Error](err)
}

// runStep waits for a turn in the session's hold, and calls fn with a handle for the one
// command of work. If the hold was another process's, and that leaves meanwhile, the
// handle is on a hold of the command's own.
func (s *session) runStep(ctx context.Context, work Work, fn func(*acquire.Handle) error) (err error) {
	req := s.request
	req.Work = request.OneCommand
	req.FirstCommand = work.argv
	handle, err := acquireUnlessInterrupted(acquire.NewContext(ctx, s.handle), req)
	if handle != nil {
		defer func() {
			handle.SetExitCode(holding.ExitCode(err))
			err = cmp.Or(err, forMage((*heavylock.Hold)(handle).Release()))
		}()
	}
	if errors.Is(err, errInterrupted) {
		mu.Lock()
		interrupted = true
		mu.Unlock()
	}
	if err != nil {
		return forMage(err)
	}
	return fn(handle)
}

// await returns nil once the session has the lock.
func (s *session) await(ctx context.Context) error {
	select {
	case <-s.waitOver:
		return cmp.Or(s.err, ctx.Err())
	case <-ctx.Done():
		return fmt.Errorf("stopped waiting for the lock: %w", ctx.Err())
	}
}

// addOutcome counts how one user's work ended. The hold has succeeded only if all of
// it has, but the user whose work encloses the others' has the last word: it may
// have dealt with their failures. The caller must have mu.
func (s *session) addOutcome(exitCode *int, enclosesOthers bool) {
	switch {
	case exitCode == nil:
		s.unsure = true
	case enclosesOthers:
		s.failure = *exitCode
		s.unsure = false
	case s.failure == 0:
		s.failure = *exitCode
	}
}

// removeUser counts a caller out. The last one ends the wait, or releases the lock.
// The caller must have mu, so that the next session never waits for this one.
func (s *session) removeUser() error {
	s.users--
	if s.users == 0 {
		s.cancel()
		<-s.waitOver
	}
	if !s.isWaiting() && errors.Is(s.err, errInterrupted) {
		interrupted = true
	}
	if s.users > 0 {
		return nil
	}
	if current == s {
		current = nil
	}
	if s.handle == nil {
		return nil
	}
	if s.handle.Hold() != nil {
		taken[s.request.Command]++
	}
	if s.failure != 0 || !s.unsure {
		s.handle.SetExitCode(s.failure)
	}
	return (*heavylock.Hold)(s.handle).Release()
}
