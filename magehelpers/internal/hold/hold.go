// Package hold keeps the one hold that all of a Mage process shares.
// It is counted, and global, because mg.Deps passes no context down.
package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/tenure"
)

var errInterrupted = errors.New("interrupted while waiting for the lock")

var (
	mu      sync.Mutex // guards these, and the counts in every share
	options heavylock.Options
	current *share
	exports environment
	// interrupted stays set: Mage allows five seconds to clean up after Ctrl-C,
	// and a target that went on to its next command would start it in those.
	interrupted bool
)

// A share is one wait for the lock, and then the hold, with all their users.
type share struct {
	cancel  context.CancelFunc
	settled chan struct{} // closed once hold or err is set
	hold    *heavylock.Hold
	err     error

	users int
}

// Configure sets the options of the holds that begin after it.
func Configure(opts heavylock.Options) {
	mu.Lock()
	defer mu.Unlock()
	options = opts
}

// Enter waits until the process holds the lock. With export set, the hold's
// variables are in the process's environment until leave, which may be called
// more than once.
func Enter(ctx context.Context, export bool) (hold *heavylock.Hold, leave func() error, err error) {
	s, _, err := use(ctx)
	if err != nil {
		return nil, nil, labelled(err)
	}
	return s.await(ctx, export)
}

func (s *share) await(ctx context.Context, export bool) (hold *heavylock.Hold, leave func() error, err error) {
	select {
	case <-s.settled:
		err = cmp.Or(s.err, ctx.Err())
	case <-ctx.Done():
		err = fmt.Errorf("stopped waiting for the lock: %w", ctx.Err())
	}
	if err != nil {
		return nil, nil, labelled(errors.Join(err, s.leave(false)))
	}
	s.enter(export)
	return s.hold, sync.OnceValue(func() error { return labelled(s.leave(export)) }), nil
}

// Do calls fn between Enter and leave. It returns fn's error as it is, since
// Mage reads the exit code from it.
func Do(ctx context.Context, export bool, fn func(*heavylock.Hold) error) (err error) {
	s, began, err := use(ctx)
	if err != nil {
		return labelled(err)
	}
	hold, leave, err := s.await(ctx, export)
	if err != nil {
		return err
	}
	code := 1 // if fn panics
	defer func() {
		if began { // the history knows a hold by the call that began it
			tenure.Of(hold).Exited(code)
		}
		if leaveErr := leave(); err == nil {
			err = leaveErr
		}
	}()
	err = fn(hold)
	code = tenure.ExitCode(err)
	return err
}

func labelled(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("heavy-lock: %w", err)
}

// use counts the caller in, and starts the wait if there is none to share.
func use(ctx context.Context) (s *share, began bool, err error) {
	mu.Lock()
	defer mu.Unlock()
	if interrupted {
		return nil, false, errInterrupted
	}
	// A caller that brings a hold from heavylock must not share a wait, which
	// may be for that very hold.
	_, bringsHold := heavylock.FromContext(ctx)
	if current == nil || current.failed() || bringsHold && !current.isSettled() {
		// No single caller's cancellation ends the wait: the last to leave does.
		waitCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		current = &share{cancel: cancel, settled: make(chan struct{})}
		go current.acquire(waitCtx, options)
	}
	current.users++
	return current, current.users == 1, nil
}

func (s *share) isSettled() bool {
	select {
	case <-s.settled:
		return true
	default:
		return false
	}
}

func (s *share) failed() bool { return s.isSettled() && s.err != nil }

// acquire watches for Ctrl-C itself, since most callers have no context from Mage.
func (s *share) acquire(ctx context.Context, opts heavylock.Options) {
	defer close(s.settled)
	if opts.Command == "" {
		opts.Command = commandLine(os.Args)
	}
	seen := make(chan os.Signal, 1)
	signal.Notify(seen, os.Interrupt)
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	s.hold, s.err = heavylock.Acquire(ctx, opts)
	stop()
	signal.Stop(seen) // returns only when a signal under way has been delivered
	if len(seen) > 0 {
		s.err = errInterrupted
	}
}

func (s *share) enter(export bool) {
	mu.Lock()
	defer mu.Unlock()
	current = s
	if export {
		exports.add(s.hold)
	}
}

// leave releases under mu, so that the next share never waits for this one.
func (s *share) leave(exported bool) error {
	mu.Lock()
	defer mu.Unlock()
	if exported {
		exports.remove(s.hold)
	}
	if s.users--; s.users == 0 {
		s.cancel()
		<-s.settled
	}
	interrupted = interrupted || s.isSettled() && errors.Is(s.err, errInterrupted)
	if s.users > 0 {
		return nil
	}
	if current == s {
		current = nil
	}
	if s.hold == nil {
		return nil
	}
	return s.hold.Release()
}
