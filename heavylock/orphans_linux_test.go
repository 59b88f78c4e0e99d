//go:build !portable

package heavylock_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/heavylock"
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

func TestRunCountsAnOrphan(t *testing.T) {
	s := rig.Parallel(t)
	locktest.Need(t, "perl")
	opts := s.Options("HEAVY_LOCK_GUARD", "1", "HEAVY_LOCK_BUDGET", "100M")
	orphans := exec.Command("sh", "-c", `for i in 1 2; do (perl -e 'vec($filled, 60 << 20, 8) = 1; sleep 120' &); done; sleep 120`)
	require.ErrorIs(t, heavylock.Run(background, opts, orphans), heavylock.ErrOutOfMemory)
}
