package acquire

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os/exec"
	"sync"

	"github.com/heavylock/heavy-lock/internal/command/tether"
	"github.com/heavylock/heavy-lock/internal/explain"
	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/lock/steps"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// A Handle is one caller's reference to a hold. Nested calls each get a handle on
// the same hold, and the lock is given back when the last of them is released.
// It is safe for concurrent use. Its zero value refers to nothing.
type Handle struct {
	target *target
	joined bool // it was made from another handle, whose caller began the hold

	// These are fixed by begin, before the caller gets the handle.
	stderr         io.Writer
	address        steps.Address // for the caller's commands: the target's, or a step's beneath it
	step           *steps.Step   // nil unless the caller is one
	givenSteps     int           // by a flag or an option; 0 if there was none
	uncountProgram func()        // nil unless the caller's work is this whole process

	// What LimitSteps has set.
	turns int
	limit *steps.Limit

	released   bool // guarded by mu
	release    sync.Once
	releaseErr error
}

// begin readies a new handle for the work of a request. After an error, the caller
// must release it.
func (h *Handle) begin(ctx context.Context, req request.Request) error {
	h.stderr = req.Stderr
	if h.joined && !h.HoldGoesOn() {
		return errOuterRunLeft
	}
	// To wait would never end, since the hold around the request cannot end before it does.
	if req.Alone && h.target.shared {
		refusal := &settings.BadValue{
			Name: "Options.Alone",
			Err:  errors.New("cannot be honoured inside a shared hold; ask to be alone on the outer run"),
		}
		if req.Caller.IsCommand() {
			refusal.Name = "--alone"
		}
		return refusal
	}
	if req.Work == request.WholeProgram && h.Hold() != nil {
		h.uncountProgram = h.Hold().CountProgram()
	}
	return h.placeAmongSteps(ctx, req)
}

// Hold returns the hold behind the handle, or nil if this process did not take the
// lock: another process has it, or CI skipped it.
func (h *Handle) Hold() *holding.Hold {
	if h.target == nil {
		return nil
	}
	return h.target.hold
}

// HoldGoesOn reports whether the hold still has the lock. Another process's may have ended, or
// given way, since the handle joined it.
func (h *Handle) HoldGoesOn() bool {
	if h.target.id == "" || h.Hold() != nil {
		return true
	}
	holds := inheritance{id: h.target.id, address: h.target.address}.holder(h.target.path) != nil
	if !holds {
		h.target.markLeft()
	}
	return holds
}

// Warn tells the caller's user of a fault that stops nothing, unless it has been told before.
func (h *Handle) Warn(err error) { explain.WarnOnce(h.stderr, err.Error()) }

// Env returns the "key=value" variables with which a child process joins the
// hold. It is nil under CI.
func (h *Handle) Env() []string {
	if h.target == nil || h.target.id == "" {
		return nil
	}
	env := []string{settings.EnvID + "=" + h.target.id, settings.EnvPath + "=" + h.target.path}
	if h.target.hideFirst {
		env = append(env, settings.EnvFirst+"=")
	}
	if h.address.Run != "" {
		env = append(env, settings.EnvRun+"="+h.address.String())
	}
	if h.givenSteps != 0 { // or a nested run would go by the setting that this one overrode
		env = append(env, settings.EnvSteps+"="+settings.StepsText(h.givenSteps))
	}
	return env
}

// Mark returns text that every process of this run has in its environment, and that
// those of another run lack. It is for a handle that has a [Handle.Hold].
func (h *Handle) Mark() string {
	if h.address.Run != "" { // as it is in every shared hold
		return settings.EnvRun + "=" + h.address.String()
	}
	return settings.EnvID + "=" + h.target.id
}

// RunCommand is cmd.Run for a command that belongs to the hold: it is ended if
// this process dies, and the guard may end it, which gives a *holding.OutOfMemoryError.
// The caller adds [Handle.Env] to cmd first, and may follow the command with a watch.
func (h *Handle) RunCommand(cmd *exec.Cmd, watch proctree.Watch) error {
	hold := h.Hold()
	switch {
	case h.Env() == nil: // under CI
		return cmd.Run()
	case hold == nil:
		_, err := h.tether().Run(cmd, watch)
		return err
	}
	command := hold.NewCommand()
	spent, err := h.tether().Run(cmd, watch.Around(command.Watch))
	hold.AddSpent(spent)
	return cmp.Or(command.OutOfMemory(), err)
}

// tether ties commands to this process, and to its hold if it has one.
func (h *Handle) tether() tether.Tether {
	t := tether.Tether{Warn: h.Warn}
	if hold := h.Hold(); hold != nil {
		t.Files = hold.Files()
	}
	return t
}

// TetherAll makes every child that is started with the "key=value" variables in env
// end with this process, until dismiss is called.
func (h *Handle) TetherAll() (env []string, dismiss func()) { return h.tether().All() }

// AdoptProgram makes this whole process the hold's work, and lets the guard end the
// children that it starts from now on. undo must be called before the release.
func (h *Handle) AdoptProgram() (undo func()) {
	hold := h.Hold()
	if hold == nil {
		return func() {}
	}
	uncount := hold.CountProgram()
	unguard := hold.GuardChildren()
	return func() {
		unguard()
		uncount()
	}
}

// SetExitCode records how the work ended, for the history. Only the caller that
// began the hold has a say: on a handle that joined, it does nothing.
func (h *Handle) SetExitCode(code int) {
	if hold := h.Hold(); hold != nil && !h.joined {
		hold.SetExitCode(code)
	}
}

// Release gives the handle up, and with the last handle on a hold of this process
// gives the lock back. A second call returns what the first did. An error is an *Error.
func (h *Handle) Release() error {
	h.release.Do(func() {
		if h.uncountProgram != nil {
			h.uncountProgram()
		}
		h.limit.Lift()
		h.step.Done()
		if last := h.drop(); last && h.target.hold != nil {
			h.releaseErr = h.target.releaseHold()
		}
	})
	return h.releaseErr
}

// drop takes the handle out of its target's count, and reports whether it was the last.
func (h *Handle) drop() (last bool) {
	if h.target == nil {
		return false
	}
	mu.Lock()
	defer mu.Unlock()
	h.released = true
	h.target.handles--
	return h.target.handles == 0
}
