package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/acquire"
	"github.com/heavylock/heavy-lock/internal/holding"
)

var errInterrupted = errors.New("interrupted while waiting for the lock")

// A session is one wait for the lock, and then the hold, with all their users.
type session struct {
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
		current = &session{cancel: cancel, waitOver: make(chan struct{})}
		go current.wait(waitCtx, acquire.Call{Options: options, Caller: holding.Mage, MinNeed: lastNeed, FirstCommand: work.argv})
	}
	current.users++
	return current, current.users == 1, nil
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

// wait gets the lock, in a goroutine of its own. It watches for Ctrl-C itself,
// since most callers have no context from Mage.
func (s *session) wait(ctx context.Context, call acquire.Call) {
	defer close(s.waitOver)
	call.Command = cmp.Or(call.Command, commandLine(os.Args))
	// The context alone would miss a Ctrl-C that comes just as the lock does.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)

	handle, err := acquire.Acquire(ctx, call)
	s.handle = handle
	s.err = publicError(err)

	stop()
	signal.Stop(interrupts) // returns only when a signal under way has been delivered
	if len(interrupts) > 0 {
		s.err = errInterrupted
	}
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
	if s.failure != 0 || !s.unsure {
		s.handle.SetExitCode(s.failure)
	}
	return (*heavylock.Hold)(s.handle).Release()
}

// publicError gives an error from the package acquire the type that a magefile can name.
func publicError(err error) error {
	var lockErr *acquire.Error
	if errors.As(err, &lockErr) {
		return (*heavylock.Error)(lockErr)
	}
	return err
}
