package heavylock_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

// The context kills only the shell, and leaves its worker an orphan.
func TestRunEndsWhatACancelledCommandLeaves(t *testing.T) {
	s := rig.Parallel(t)
	p := s.Start(s.Role("run", "sh", "-c", `sleep 600 & echo $! >worker; wait`))
	worker := s.AwaitPID("worker")
	require.NoError(t, p.Stdin.Close())
	require.Contains(t, p.Exits(1).Stderr.String(), "signal: killed")
	locktest.Eventually(t, "it ends", func() bool { return locktest.Ended(t, worker) })
	s.RequireClean()
}
