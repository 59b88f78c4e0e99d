package heavylock

import (
	"context"

	"github.com/heavylock/heavy-lock/internal/acquire"
)

// A Hold is one caller's share in having the lock. It is safe for concurrent use.
type Hold acquire.Handle

func (h *Hold) handle() *acquire.Handle { return (*acquire.Handle)(h) }

// Release gives up the hold. The lock goes with the last of this process's
// holds that joined each other; a child that joined does not keep it.
// A second call does nothing, and returns what the first did.
func (h *Hold) Release() error { return publicError(h.handle().Release()) }

// Env returns the variables, as "key=value", with which a child process joins
// this hold from any folder and with any HOME. It is empty under CI.
//
//	cmd.Env = append(cmd.Environ(), hold.Env()...)
func (h *Hold) Env() []string { return h.handle().Env() }

// NewContext returns a context that carries hold. Until hold is released,
// calls with that context join it, unless [Options.Path] names another file.
func NewContext(ctx context.Context, hold *Hold) context.Context {
	return acquire.NewContext(ctx, hold.handle())
}

// FromContext returns the hold that ctx carries, released or not.
func FromContext(ctx context.Context) (*Hold, bool) {
	handle := acquire.FromContext(ctx)
	return (*Hold)(handle), handle != nil
}
