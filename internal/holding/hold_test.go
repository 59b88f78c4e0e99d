package holding_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// requireToldOnceWhenOthersWait returns the waiter that it has put behind a holder.
func requireToldOnceWhenOthersWait(s rig.Sandbox, holder *rig.Waiter, pattern string) *rig.Waiter {
	lines := func() int { return strings.Count(holder.Stderr.String(), "\n") }
	require.Never(s.T, func() bool { return lines() > 0 }, 100*time.Millisecond, 10*time.Millisecond)
	waiter := s.Queue("waiter")
	holder.Stderr.Await("\n")
	require.Regexp(s.T, "^heavy-lock: others are waiting for the lock, and this command "+pattern+"\n$", holder.Stderr.String())
	require.Never(s.T, func() bool { return lines() > 1 }, 100*time.Millisecond, 10*time.Millisecond)
	return waiter
}

func TestAHolderThatLooksHungIsToldOnceWhenOthersWait(t *testing.T) {
	s := rig.Parallel(t)
	holder := s.StartWait("server", func(r *rig.Run) {
		r.Pace.Poll = time.Millisecond
		r.Pace.HungKnown = time.Millisecond
		r.Pace.HungUnknown = 2 * time.Millisecond
	})
	holder.Hold().WarnIfHung()
	requireToldOnceWhenOthersWait(s, holder, `has no success on record and has run for \d+s; it may be hung`)
}
