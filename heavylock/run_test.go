//go:build unix

package heavylock_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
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

func TestRunIsKnownByItsCommandsFolder(t *testing.T) {
	s := rig.Parallel(t)
	opts := s.Options("HEAVY_LOCK_HISTORY", s.History())
	for _, module := range []string{"small", "large"} {
		s.Write(module+"/go.mod", "")
		cmd := s.Role("witness", "a")
		cmd.Dir = s.In(module)
		require.NoError(t, heavylock.Run(background, opts, cmd))
	}
	entries, err := history.Store(s.History()).Entries()
	require.NoError(t, err)
	require.Equal(t, []string{s.In("small"), s.In("large")}, []string{entries[0].Cwd, entries[1].Cwd})
	require.NotEqual(t, entries[0].Key, entries[1].Key)
}

func TestAContextEndsAStepsWaitButNotItsCommand(t *testing.T) {
	s := rig.Parallel(t)
	opts := s.Options()
	opts.Steps = 1
	hold := s.Acquire(background, opts)
	ctx, cancel := context.WithCancel(heavylock.NewContext(background, hold))
	defer cancel()
	first := s.Role("hold", "first")
	input, err := first.StdinPipe()
	require.NoError(t, err)
	output := locktest.NewOutput(t)
	first.Stdout = output.File
	results := make(chan error)
	go func() { results <- heavylock.Run(ctx, opts, first) }()
	output.Await("held")
	go func() { results <- heavylock.Run(ctx, opts, s.Role("witness", "a")) }()
	locktest.Eventually(t, "it waits", func() bool { return len(s.Status().Notes) > 0 })

	cancel()
	require.ErrorIs(t, <-results, context.Canceled)
	require.NoError(t, input.Close())
	require.NoError(t, <-results)
	require.Empty(t, s.Read("witness"))
}

func TestStepsOutOfRangeAreRefused(t *testing.T) {
	s := rig.Parallel(t)
	for _, steps := range []int{-1, 1025} {
		opts := s.Options()
		opts.Steps = steps
		_, err := heavylock.Acquire(background, opts)
		require.ErrorContains(t, err, "Options.Steps takes a number from 1 to 1024")
	}
}

func TestRunReturnsExecsErrorForACommandThatWasUsed(t *testing.T) {
	s := rig.Parallel(t)
	cmd := exec.Command("true")
	require.NoError(t, heavylock.Run(background, s.Options(), cmd))
	require.EqualError(t, heavylock.Run(background, s.Options(), cmd), "exec: already started")
	s.RequireClean()
}
