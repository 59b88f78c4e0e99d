//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// awaitUse waits until the holders use some MiB between them. Members publish their
// samples, so by then their peaks have that much too.
func (s sandbox) awaitUse(mebibytes int64) {
	s.T.Helper()
	locktest.Eventually(s.T, fmt.Sprint("the holders use ", mebibytes, " MiB"), func() bool { return s.usedMiB() >= mebibytes })
}

func (s sandbox) usedMiB() int64 {
	var status struct{ Running []struct{ MemoryBytes int64 } }
	require.NoError(s.T, json.Unmarshal([]byte(s.Run("heavy-lock", "--status", "--json").Stdout.String()), &status))
	var used int64
	for _, holder := range status.Running {
		used += holder.MemoryBytes
	}
	return used >> 20
}

// outlives returns the pid in a file, and kills that process when the test ends.
func (s sandbox) outlives(file string) int {
	pid := s.AwaitPID(file)
	s.T.Cleanup(func() {
		if !locktest.Ended(s.T, pid) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	})
	return pid
}

func TestOrphansAreCounted(t *testing.T) {
	s := parallel(t)
	p := s.Start(s.needing("1M", "sh", "-c", "(job alloc:150 wait:a &); (job alloc:150 wait:b &); exec cat"))
	s.outlives("apid")
	s.outlives("bpid")
	s.awaitUse(300)
	p.Finish()
	require.InEpsilon(t, 300, s.lastPeakMiB(), 0.2)
}

func TestADaemonIsNotCountedWaitedForOrReported(t *testing.T) {
	s := parallel(t)
	p := s.Start(s.needing("1M", "sh", "-c", "(job setsid wait:early alloc:300 wait:daemon &); job wait:late alloc:100 wait"))
	daemon := s.outlives("earlypid")
	s.AwaitPID("latepid")
	s.Write("earlygo", "")
	s.AwaitPID("daemonpid")
	s.Write("latego", "")
	s.awaitUse(100)
	s.Write("go", "")
	require.Empty(t, p.Exits(0).Stderr.String())
	require.Less(t, s.lastPeakMiB(), int64(200))
	s.RequireClean()
	require.False(t, locktest.Ended(t, daemon))
}

func TestChildrenFromBeforeTheCommandAreNotItsOwn(t *testing.T) {
	s := parallel(t)
	p := s.Start(sharing(s.Command("sh", "-c", `job alloc:300 wait:older & job wait:first
		exec heavy-lock --memory 1M -- job alloc:100 wait`)))
	older := s.outlives("olderpid")
	s.Write("firstgo", "")
	s.awaitUse(100)
	require.NoError(t, syscall.Kill(s.AwaitPID("pid"), syscall.SIGKILL))
	p.Exits(137)
	require.Less(t, s.lastPeakMiB(), int64(200))
	require.False(t, locktest.Ended(t, older))
}

func TestTheWorkersOfACrashedCommandEndBeforeTheNextRunStarts(t *testing.T) {
	for _, crash := range []syscall.Signal{syscall.SIGKILL, syscall.SIGABRT, syscall.SIGSEGV, syscall.SIGBUS} {
		t.Run(crash.String(), func(t *testing.T) {
			s := parallel(t)
			// job notes a TERM, and runs on.
			p := s.wrap("sh", "-c", "ulimit -c 0; echo $$ >runner; (job setsid wait:daemon &); job wait:worker & exec cat")
			worker := s.outlives("workerpid")
			daemon := s.outlives("daemonpid")
			next := s.waiting(s.wrapped("sh", "-c", fmt.Sprint("ps -o stat= -p ", worker, " || :")))

			require.NoError(t, syscall.Kill(s.AwaitPID("runner"), crash))
			p.Exits(128 + int(crash))
			require.Regexp(t, `^(Z.*\n)?$`, next.Exits(0).Stdout.String())
			require.Equal(t, "SIGTERM\n", s.Read("log"))
			require.False(t, locktest.Ended(t, daemon))
		})
	}
}

func TestWhatAnOrdinaryExitLeavesIsSparedAndNamedIfHeavy(t *testing.T) {
	s := parallel(t)
	leave := func(name, mebibytes string) (pid int, said string) {
		p := s.wrap("sh", "-c", "job alloc:$1 wait:$0 & exec cat", name, mebibytes)
		pid = s.outlives(name + "pid")
		return pid, p.Finish().Stderr.String()
	}
	light, said := leave("light", "1")
	require.Empty(t, said)
	heavy, said := leave("heavy", "150")
	require.Regexp(t, fmt.Sprintf(`^heavy-lock: the command left processes that use 1\d\d MiB, .*: pid %d\n$`, heavy), said)
	require.False(t, locktest.Ended(t, light) || locktest.Ended(t, heavy))
	s.RequireClean()
}

func TestStatusMarksAStoppedCommand(t *testing.T) {
	s := parallel(t)
	s.wrap("job", "wait")
	pid := s.outlives("pid")
	require.NotContains(t, s.status(), "stopped")
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	s.awaitStopped(pid, true)
	require.Contains(t, s.status(), "\nthe holder is stopped")
}
