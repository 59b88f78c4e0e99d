package heavylock_test

import (
	"fmt"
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

// A hold samples every child of this process, and must leave each to its own Wait.
func TestAHoldTakesNoChildsExitStatus(t *testing.T) {
	s := rig.Parallel(t)
	child := exec.Command("sh", "-c", "exit 7")
	require.NoError(t, child.Start())
	opts := s.Options("HEAVY_LOCK_GUARD", "1", "HEAVY_LOCK_HISTORY", s.History())
	untilZombie := fmt.Sprintf("until ps -o stat= -p %d | grep -q Z; do sleep 0.01; done; sleep 0.1", child.Process.Pid)
	require.NoError(t, heavylock.Run(background, opts, exec.Command("sh", "-c", untilZombie)))
	require.EqualError(t, child.Wait(), "exit status 7")
}
