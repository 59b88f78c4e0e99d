package acquire

import (
	"cmp"
	"io"
	"os/exec"
	"slices"
	"sync"

	"github.com/heavylock/heavy-lock/internal/command/tether"
	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// A Handle is one caller's reference to a hold. Nested calls each get a handle on
// the same hold, and the lock is given back when the last of them is released.
// It is safe for concurrent use. Its zero value refers to nothing.
type Handle struct {
	target *target
	joined bool // it was made from another handle, whose caller began the hold

	uncountProgram func() // nil unless the caller's work is this whole process
	stderr         io.Writer

	released   bool // guarded by mu
	release    sync.Once
	releaseErr error
}

// A target is what handles refer to: a hold of this process, a hold of another
// process that was joined by rule 7, or under CI no hold at all.
type target struct {
	id        string        // in the lock file; "" under CI
	path      string        // the lock file; "" under CI
	shared    bool          // other runs may have the lock too
	hold      *holding.Hold // nil unless this process took the lock
	hideFirst bool          // HEAVY_LOCK_FIRST is set, and is not for children

	handles int // how many are not yet released; guarded by mu
}

var (
	mu sync.Mutex
	// ownTargets has the holds that this process took, and has not yet given back.
	ownTargets []*target
)

// newHandle returns the first handle on a target.
func newHandle(t *target) *Handle {
	mu.Lock()
	defer mu.Unlock()
	t.handles = 1
	if t.hold != nil {
		ownTargets = append(ownTargets, t)
	}
	return &Handle{target: t}
}

// join returns another handle on the target, or nil if its last has been released.
// The caller must have mu.
func (t *target) join() *Handle {
	if t.handles == 0 {
		return nil
	}
	t.handles++
	return &Handle{target: t, joined: true}
}

// joinInherited applies rule 7: it returns a handle on the hold with an id, or nil
// if that hold does not have the lock at path.
func joinInherited(path, id string) *Handle {
	if id == "" {
		return nil
	}
	// A hold of this very process must be counted, or it could end under the caller.
	if handle, isOwn := joinOwn(path, id); isOwn {
		return handle
	}
	holder := lock.New(path).HolderWithID(id)
	if holder == nil {
		return nil
	}
	return newHandle(&target{id: id, path: path, shared: holder.Terms.Shares()})
}

// joinOwn reports whether this process has a hold with an id, and joins it if it
// is on the lock at path and is not ending. In a shared hold, several can have one id.
func joinOwn(path, id string) (handle *Handle, isOwn bool) {
	mu.Lock()
	defer mu.Unlock()
	for _, t := range ownTargets {
		if t.id != id {
			continue
		}
		isOwn = true
		if t.handles > 0 && samePath(t.path, path) {
			return t.join(), true
		}
	}
	return nil, isOwn
}

// Hold returns the hold behind the handle, or nil if this process did not take the
// lock: another process has it, or CI skipped it.
func (h *Handle) Hold() *holding.Hold {
	if h.target == nil {
		return nil
	}
	return h.target.hold
}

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
	return env
}

// RunCommand is cmd.Run for a command that belongs to the hold: it is killed if
// this process dies, and the guard may end it, which gives a *holding.OutOfMemoryError.
// The caller adds [Handle.Env] to cmd first.
func (h *Handle) RunCommand(cmd *exec.Cmd) error {
	hold := h.Hold()
	if hold == nil {
		_, err := h.tether().Run(cmd, proctree.Unwatched)
		return err
	}
	command := hold.NewCommand()
	peak, err := h.tether().Run(cmd, command.Watch)
	hold.AddPeak(peak)
	return cmp.Or(command.OutOfMemory(), err)
}

// tether ties commands to this process, and to the gate if this process has that.
func (h *Handle) tether() tether.Tether {
	t := tether.Tether{Warn: func(err error) { sayOnce(h.stderr, err.Error()) }}
	if hold := h.Hold(); hold != nil {
		t.File = hold.Gate()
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

// releaseHold gives the lock back. The target stays in ownTargets until that is
// done, so that no call takes the record for another process's and joins it.
func (t *target) releaseHold() error {
	err := t.hold.Release()
	mu.Lock()
	defer mu.Unlock()
	ownTargets = slices.DeleteFunc(ownTargets, func(other *target) bool { return other == t })
	if err != nil {
		return &Error{Op: opRelease, Path: t.path, Err: err}
	}
	return nil
}
