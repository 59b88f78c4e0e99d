package holding_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// requireToldWhenOthersWait returns the waiter that it has put behind a holder.
// awaitChecks waits until the holder has asked itself so many more times whether to tell.
func requireToldWhenOthersWait(s rig.Sandbox, holder *rig.Wait, awaitChecks func(int64), pattern string) *rig.Wait {
	awaitChecks(2)
	require.Empty(s.T, holder.Stderr.String(), "nobody waits yet")
	waiter := s.Queue("waiter")
	holder.Stderr.Await("\n")
	require.Regexp(s.T, "^heavy-lock: others are waiting for the lock, and this command "+pattern+"\n$", holder.Stderr.String())
	return waiter
}

func TestAHolderThatLooksHungIsToldOnceWhenOthersWait(t *testing.T) {
	s := rig.Parallel(t)
	countChecks, awaitChecks := rig.Counter(t, "looks hung")
	countSamples, awaitSamples := rig.Counter(t, "sampled")
	holder := s.StartWait("server", countChecks, countSamples, func(r *rig.Run) {
		r.Pace.Poll = time.Millisecond
		r.Pace.HungKnown = time.Millisecond
		r.Pace.HungUnknown = 2 * time.Millisecond
		r.Pace.Idle = 60 * time.Millisecond
	})
	holder.Hold().WarnIfHung()
	requireToldWhenOthersWait(s, holder, awaitChecks, `has no success on record and has run for \d+s; it may be hung`)
	awaitSamples(3) // whose timer is slower than that of the check
	require.Equal(t, 1, strings.Count(holder.Stderr.String(), "\n"))
}
