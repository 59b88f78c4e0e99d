package hold

import (
	"context"
	"os/exec"
	"slices"

	"github.com/heavylock/heavy-lock/internal/acquire"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// A Step is the leave to run one command in the hold.
type Step struct {
	handle *acquire.Handle
	turn   *turn // nil unless the commands take turns by default
}

// Env returns the "key=value" variables that the command must get. It is nil under CI.
func (s Step) Env() []string { return s.handle.Env() }

// Run is cmd.Run for the step's command, which has the variables already.
func (s Step) Run(cmd *exec.Cmd) error {
	if s.turn == nil {
		return s.handle.RunCommand(cmd, proctree.Unwatched)
	}
	return s.handle.RunCommand(cmd, s.turn.watch)
}

// DoCommand calls fn once the process holds the lock, and the command argv has its turn. It
// returns fn's error as it is, since Mage reads the exit code from it.
func DoCommand(ctx context.Context, argv []string, fn func(Step) error) error {
	argv = slices.Clone(argv)
	s, _, err := enterSession(ctx, argv)
	if err != nil {
		return forMage(err)
	}
	return callThenLeave(func() error { return s.runStep(ctx, argv, fn) }, func(exitCode *int) error {
		mu.Lock()
		defer mu.Unlock()
		return forMage(s.leave(exitCode))
	})
}

// runStep waits for a turn in the session's hold, and calls fn. If the hold was another
// process's, and that leaves meanwhile, the command gets a hold of its own.
func (s *session) runStep(ctx context.Context, argv []string, fn func(Step) error) error {
	req := s.request
	req.Work = request.OneCommand
	req.FirstCommand = argv
	mu.Lock()
	req.Steps = options.Steps
	isCI := s.handle.Env() == nil
	takesDefaultTurn := !isCI && s.steps() == 0 && s.handle.StepsInForce() == 0
	mu.Unlock()

	var step Step
	waitErr := untilInterrupted(ctx, func(ctx context.Context) (err error) {
		if takesDefaultTurn {
			step.turn, err = awaitTurn(ctx, req.WithDefaults().Stderr)
			if err != nil {
				return err
			}
		}
		step.handle, err = acquire.Acquire(acquire.NewContext(ctx, s.handle), req)
		return err
	})
	defer step.turn.pass()
	if step.handle == nil {
		return forMage(waitErr)
	}

	work := func() error {
		if waitErr != nil {
			return forMage(waitErr)
		}
		return fn(step)
	}
	return callThenLeave(work, func(exitCode *int) error {
		step.handle.SetExitCode(*exitCode)
		return forMage(step.handle.Release())
	})
}
