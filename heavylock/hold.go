package heavylock

import (
	"sync"

	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/tenure"
)

// A Hold is one caller's claim on the lock. It is safe for concurrent use.
type Hold struct {
	shared   *shared
	took     bool // it did not join another
	released bool // guarded by mu
	release  sync.Once
	err      error // of the release
}

// A shared is one taking of the lock, and the count of the holds on it.
type shared struct {
	id, path  string         // empty when CI skipped the lock
	tenure    *tenure.Tenure // nil when this process did not take the lock
	hideFirst bool           // HEAVY_LOCK_FIRST is set, and is not for children
	holds     int            // how many are unreleased; guarded by mu
}

var (
	mu    sync.Mutex
	taken = map[string]*shared{} // by this process, and not yet released, by id
)

func init() {
	tenure.Of = func(h tenure.Handle) *tenure.Tenure { return h.(*Hold).shared.tenure }
}

func newHold(path string, t *tenure.Tenure, hideFirst bool) *Hold {
	s := &shared{id: t.ID(), path: path, tenure: t, hideFirst: hideFirst, holds: 1}
	mu.Lock()
	defer mu.Unlock()
	taken[s.id] = s
	return &Hold{shared: s, took: true}
}

// joinInherited applies rule 7.
func joinInherited(path, id string) *Hold {
	if id == "" {
		return nil
	}
	mu.Lock()
	s := taken[id]
	mu.Unlock()
	switch {
	case s != nil && samePath(s.path, path):
		return (&Hold{shared: s}).join()
	case s == nil && lock.New(path).Names(id):
		return &Hold{shared: &shared{id: id, path: path, holds: 1}}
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
	if !h.drop() || h.shared.tenure == nil {
		return nil
	}
	defer func() {
		mu.Lock()
		defer mu.Unlock()
		delete(taken, h.shared.id)
	}()
	if err := h.shared.tenure.End(); err != nil {
		return &Error{Op: opRelease, Path: h.shared.path, Err: err}
	}
	return nil
}

// drop reports whether this call released the last hold on the lock.
func (h *Hold) drop() bool {
	mu.Lock()
	defer mu.Unlock()
	if h.shared == nil {
		return false
	}
	h.released = true
	h.shared.holds--
	return h.shared.holds == 0
}

// Env returns the variables, as "key=value", with which a child process joins
// this hold from any folder and with any HOME. It is empty under CI.
//
//	cmd.Env = append(cmd.Environ(), hold.Env()...)
func (h *Hold) Env() []string {
	if h.shared == nil || h.shared.id == "" {
		return nil
	}
	env := []string{envID + "=" + h.shared.id, envPath + "=" + h.shared.path}
	if h.shared.hideFirst {
		env = append(env, settings.EnvFirst+"=")
	}
	return env
}

// join returns another hold on h's lock, or nil if either has ended.
func (h *Hold) join() *Hold {
	mu.Lock()
	defer mu.Unlock()
	if h.released || h.shared.holds == 0 {
		return nil
	}
	h.shared.holds++
	return &Hold{shared: h.shared}
}
