package heavylock_test

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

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
