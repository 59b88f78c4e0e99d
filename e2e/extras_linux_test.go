//go:build !portable

package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// These tests need what only Linux has: a subreaper, marks in the environment, exact readings
// and the OOM score.

// Only Linux lets a guard find what has lost its parent.
func TestKillingMageEndsTheWorkOfEveryForm(t *testing.T) {
	for _, form := range forms {
		t.Run(form, func(t *testing.T) {
			s := parallel(t, "mage")
			s.Start(s.mage("form", form, "orphan:lost,wait"))
			pids := []int{s.AwaitPID("pid"), s.AwaitPID("lostpid")}
			next := s.waiting(s.wrapped("true"))
			var holder struct{ PID int }
			require.NoError(t, json.Unmarshal([]byte(s.Read(s.Path)), &holder))
			require.NoError(t, syscall.Kill(holder.PID, syscall.SIGKILL))
			next.Exits(0)
			for _, pid := range pids {
				s.awaitEnd(pid)
			}
		})
	}
}

func TestMemoryThatWasGivenUpDoesNotCount(t *testing.T) {
	s := parallel(t)
	p := s.Start(guarded(s.needing("1M", "job", "alloc:150", "lazyfree", "alloc:200", "wait:first", "alloc:20", "wait:second", "alloc:100", "wait")))
	s.AwaitPID("firstpid")
	s.Write("firstgo", "")
	s.AwaitPID("secondpid")
	s.awaitUse(220)
	require.Empty(t, p.Stderr.String())
	s.Write("secondgo", "")
	p.Exits(137)
}

// bothRunners runs a test with a script under the command, and under a Go program.
func bothRunners(t *testing.T, script string, test func(s sandbox, cmd *exec.Cmd)) {
	t.Run("heavy-lock", func(t *testing.T) {
		s := parallel(t, "setsid")
		test(s, guarded(s.wrapped("sh", "-c", script)))
	})
	t.Run("Mage", func(t *testing.T) {
		s := parallel(t, "setsid", "mage")
		s.Write("script", script)
		test(s, guarded(s.mage("sh", "Run", ". ./script")))
	})
}

func TestAChildInANewSessionThatIsBornDuringTheEndingEndsToo(t *testing.T) {
	const script = `trap '(setsid sh -c "echo \$\$ >late; exec sleep 600" &); until [ -s late ]; do :; done; exit' TERM
		(job setsid wait:daemon &); until [ -s daemonpid ]; do :; done
		perl -e 'vec($first, 230 << 20, 8) = 1; select undef, undef, undef, 0.2; vec($more, 22 << 20, 8) = 1; sleep 600' & wait`
	bothRunners(t, script, func(s sandbox, cmd *exec.Cmd) {
		p := s.Start(cmd)
		daemon := s.outlives("daemonpid")
		p.Exits(137)
		require.True(s.T, locktest.Ended(s.T, s.outlives("late")))
		require.False(s.T, locktest.Ended(s.T, daemon))
	})
}

func TestADaemonGetsItsScoreBack(t *testing.T) {
	bothRunners(t, "(job setsid wait:daemon >/dev/null 2>&1 &); job wait", func(s sandbox, cmd *exec.Cmd) {
		p := s.Start(cmd)
		score := fmt.Sprintf("/proc/%d/oom_score_adj", s.outlives("daemonpid"))
		require.Equal(s.T, "1000\n", s.Read(score))
		s.Write("go", "")
		p.Exits(0)
		require.Equal(s.T, s.Read("/proc/self/oom_score_adj"), s.Read(score))
	})
}

func TestAnOrphanInAGroupOfItsOwnIsCountedAndCollected(t *testing.T) {
	s := parallel(t, "bash")
	p := s.Start(s.needing("1M", "bash", "-c", "(set -m; job alloc:150 wait:a &); cat; exit 7"))
	orphan := s.outlives("apid")
	s.awaitUse(150)
	locktest.Eventually(t, "it is adopted", func() bool { return locktest.Ps(t, "ppid", orphan) == strconv.Itoa(p.PID) })
	s.Write("ago", "")
	locktest.Eventually(t, "no zombie is left", func() bool { return locktest.Ps(t, "stat", orphan) == "" })
	require.NoError(t, p.Stdin.Close())
	p.Exits(7)
}

func TestOnlyAGuardedCommandIsTheKernelsFirstChoice(t *testing.T) {
	s := parallel(t)
	usual := s.Read("/proc/self/oom_score_adj")
	for guard, want := range map[string]string{"0": usual, "1": "1000\n"} {
		p := s.Start(locktest.With(s.wrapped("sh", "-c", "cat /proc/self/oom_score_adj; exec cat"), "HEAVY_LOCK_GUARD="+guard))
		p.Stdout.Await("\n")
		require.Equal(t, want, p.Stdout.String())
		locktest.Eventually(t, "heavy-lock has its own score back", func() bool {
			return s.Read(fmt.Sprintf("/proc/%d/oom_score_adj", p.PID)) == usual
		})
		p.Finish()
	}
}
