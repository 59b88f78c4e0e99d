package rig

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// A Wait is a wait in this process.
type Wait struct {
	Stderr locktest.Output
	Cancel context.CancelFunc

	t    *testing.T
	done chan struct{}
	held *holding.Hold
	err  error
}

// Ended reports whether the wait is over, either way.
func (w *Wait) Ended() bool {
	select {
	case <-w.done:
		return true
	default:
		return false
	}
}

// Result waits for the wait to end, and returns its error.
func (w *Wait) Result() error {
	w.t.Helper()
	locktest.Eventually(w.t, "the wait ends", w.Ended)
	return w.err
}

// Hold requires that the waiter gets the lock, and leaves it held.
func (w *Wait) Hold() *holding.Hold {
	w.t.Helper()
	require.NoError(w.t, w.Result())
	return w.held
}

// Served requires that the waiter gets the lock, and releases it.
func (w *Wait) Served() {
	w.t.Helper()
	held := w.Hold()
	w.held = nil
	require.NoError(w.t, held.Release())
}

// ServeInOrder fails if any waiter gets the lock before one ahead of it.
func ServeInOrder(t *testing.T, waiters ...*Wait) {
	t.Helper()
	for i, w := range waiters {
		locktest.Eventually(t, "the next is served", func() bool {
			for j, later := range waiters[i+1:] {
				require.False(t, later.Ended(), "waiter %d went before %d", i+1+j, i)
			}
			return w.Ended()
		})
		w.Served()
	}
}
