//go:build unix

package heavylock_test

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

func TestRunGivesTheCommandTheHoldAndReturnsItsError(t *testing.T) {
	s := rig.Parallel(t)
	cmd := exec.Command("sh", "-c", `grep -q "$HEAVY_PROCESS_LOCK_ID.*sh -c grep" "$HEAVY_PROCESS_LOCK" && exit 7`)
	opts := s.Options()
	opts.Command = ""
	var exit *exec.ExitError
	require.ErrorAs(t, heavylock.Run(background, opts, cmd), &exit)
	require.Equal(t, 7, exit.ExitCode())
	require.ErrorIs(t, heavylock.Run(background, opts, exec.Command("no-such-program")), exec.ErrNotFound)
	s.RequireClean()
}

func TestRunEndsTheWholeCommandWithItsHolder(t *testing.T) {
	s := rig.Parallel(t)
	p := s.Start(s.Role("run", "sh", "-c", `echo $$ >a; env -i sh -c 'sleep 600 & echo $! >b; wait'; :`))
	pids := []int{s.AwaitPID("a"), s.AwaitPID("b")}
	next := s.Queue("next", rig.NeverPolls)
	p.Signal(syscall.SIGKILL)
	next.Served()
	for _, pid := range pids {
		locktest.Eventually(t, "it ends", func() bool { return locktest.Ended(t, pid) })
	}
	s.RequireClean()
}

func TestRunSparesADaemonAfterANormalEnd(t *testing.T) {
	s := rig.Parallel(t)
	p := s.Start(s.Role("run", "sh", "-c", `sleep 600 & echo $! >daemon`)).Exits(0)
	defer p.SignalGroup(syscall.SIGKILL)
	s.Free()
	require.False(t, locktest.Ended(t, s.AwaitPID("daemon")))
}

func TestReleaseNeedsNoFreeDescriptor(t *testing.T) {
	s := rig.Parallel(t)
	p := s.Start(s.Role("starved"))
	p.Stdout.Await("\n")
	require.Equal(t, "released: <nil>\n", p.Stdout.String())
	s.RequireClean()
}

func TestASecondReleaseRepeatsAFailure(t *testing.T) {
	s := rig.Parallel(t)
	hold := s.Hold()
	require.NoError(t, errors.Join(os.Remove(s.Path), os.Mkdir(s.Path, 0o777)))
	err := hold.Release()
	require.Error(t, err)
	require.Equal(t, err, hold.Release())
}

func TestTheGuardEndsRunsCommandAndNoOtherChild(t *testing.T) {
	s := rig.Parallel(t)
	locktest.Need(t, "perl")
	sibling := exec.Command("sh", "-c", "read line; exit 7")
	input, err := sibling.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, sibling.Start())

	opts := s.Options("HEAVY_LOCK_GUARD", "1", "HEAVY_LOCK_BUDGET", "100M")
	worker := exec.Command("sh", "-c", `perl -e '$SIG{TERM} = "IGNORE"; vec($filled, 150 << 20, 8) = 1; sleep 600' & echo $! >worker; wait`)
	worker.Dir = s.Dir
	err = heavylock.Run(background, opts, worker)
	require.ErrorIs(t, err, heavylock.ErrOutOfMemory)
	var coded interface{ ExitCode() int }
	require.ErrorAs(t, err, &coded)
	require.Equal(t, 137, coded.ExitCode())
	require.True(t, locktest.Ended(t, s.AwaitPID("worker")))
	s.RequireClean()

	require.NoError(t, input.Close())
	require.EqualError(t, sibling.Wait(), "exit status 7")
}
