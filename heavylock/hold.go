package heavylock

import (
	"slices"
	"sync"

	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/tenure"
)

// A Hold is one caller's claim on the lock. It is safe for concurrent use.
type Hold struct {
	taking   *taking
	took     bool // it did not join another
	released bool // guarded by mu
	release  sync.Once
	err      error // of the release
}

// A taking is one taking of the lock, and the count of the holds on it.
type taking struct {
	id, path   string         // empty when CI skipped the lock
	tenure     *tenure.Tenure // nil when this process did not take the lock
	withOthers bool           // it is a shared hold
	hideFirst  bool           // HEAVY_LOCK_FIRST is set, and is not for children
	holds      int            // how many are unreleased; guarded by mu
}

var (
	mu    sync.Mutex
	taken = []*taking(nil) // by this process, and not yet released
)

func init() {
	tenure.Of = func(h tenure.Handle) *tenure.Tenure { return h.(*Hold).taking.tenure }
}

func newHold(path string, t *tenure.Tenure, hideFirst bool) *Hold {
	s := &taking{id: t.ID(), path: path, tenure: t, withOthers: t.Shared(), hideFirst: hideFirst, holds: 1}
	mu.Lock()
	defer mu.Unlock()
	taken = append(taken, s)
	return &Hold{taking: s, took: true}
}

// joinInherited applies rule 7.
func joinInherited(path, id string) *Hold {
	if id == "" {
		return nil
	}
	mu.Lock()
	ours := slices.DeleteFunc(slices.Clone(taken), func(s *taking) bool { return s.id != id }) // several, in a shared hold
	mu.Unlock()
	for _, s := range ours {
		if !samePath(s.path, path) {
			continue
		}
		if hold := (&Hold{taking: s}).join(); hold != nil {
			return hold
		}
	}
	if len(ours) > 0 {
		return nil
	}
	if holder := lock.New(path).Named(id); holder != nil {
		return &Hold{taking: &taking{id: id, path: path, withOthers: holder.Terms.Shares(), holds: 1}}
	}
	return nil
}

// Release gives up the hold. The lock goes with the last of this process's
// holds that joined each other; a child that joined does not keep it.
// A second call does nothing, and returns what the first did.
func (h *Hold) Release() error {
	h.release.Do(func() { h.err = h.end() })
	return h.err
}

func (h *Hold) end() error {
	if !h.drop() || h.taking.tenure == nil {
		return nil
	}
	defer func() {
		mu.Lock()
		defer mu.Unlock()
		taken = slices.DeleteFunc(taken, func(s *taking) bool { return s == h.taking })
	}()
	if err := h.taking.tenure.End(); err != nil {
		return &Error{Op: opRelease, Path: h.taking.path, Err: err}
	}
	return nil
}

// drop reports whether this call released the last hold on the lock.
func (h *Hold) drop() bool {
	mu.Lock()
	defer mu.Unlock()
	if h.taking == nil {
		return false
	}
	h.released = true
	h.taking.holds--
	return h.taking.holds == 0
}

// Env returns the variables, as "key=value", with which a child process joins
// this hold from any folder and with any HOME. It is empty under CI.
//
//	cmd.Env = append(cmd.Environ(), hold.Env()...)
func (h *Hold) Env() []string {
	if h.taking == nil || h.taking.id == "" {
		return nil
	}
	env := []string{envID + "=" + h.taking.id, envPath + "=" + h.taking.path}
	if h.taking.hideFirst {
		env = append(env, settings.EnvFirst+"=")
	}
	return env
}

// join returns another hold on h's lock, or nil if either has ended.
func (h *Hold) join() *Hold {
	mu.Lock()
	defer mu.Unlock()
	if h.released || h.taking.holds == 0 {
		return nil
	}
	h.taking.holds++
	return &Hold{taking: h.taking}
}
