//go:build unix

package e2e

import (
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

const gaveWay = "so it gives way: it runs on without the lock\n"

func idling(cmd *exec.Cmd) *exec.Cmd { return locktest.With(cmd, "HEAVY_LOCK_IDLE=0.5") }

func TestAWatcherGivesWayAndEndsAsBefore(t *testing.T) {
	withOneSlotAndFour(t, func(s sandbox, slots func(*exec.Cmd) *exec.Cmd) {
		watcher := s.Start(idling(slots(s.wrapped("sh", "-c", `trap 'exit 7' TERM; echo held; read _`))))
		watcher.Stdout.Await("held")
		s.Start(slots(s.wrapped("true"))).Exits(0)
		watcher.Stderr.Await(gaveWay)
		locktest.Eventually(s.T, "nothing is left", func() bool { return len(s.Files()) == 0 })

		watcher.Signal(syscall.SIGTERM)
		watcher.Exits(7)
		require.Len(s.T, s.entries(), 1, "the watcher leaves none")
	})
}

func TestADeadlockWithAnotherToolsLockClears(t *testing.T) {
	withOneSlotAndFour(t, func(s sandbox, slots func(*exec.Cmd) *exec.Cmd) {
		cargo := func(args ...string) []string {
			return append([]string{"perl", "-e", `open $lock, ">", "cargo.lock"; flock $lock, 2; exit(system(@ARGV) >> 8)`, "--"}, args...)
		}
		outer := cargo("sh", "-c", "job wait:run; heavy-lock -- job note:build.rs")
		run := s.Start(idling(slots(s.Command(outer[0], outer[1:]...))))
		s.AwaitPID("runpid")
		check := s.Start(idling(slots(s.wrapped(cargo("job", "note:check")...))))
		locktest.Eventually(s.T, "it has our lock", func() bool { return s.Read(s.Path) != "" })
		s.Write("rungo", "")
		run.Exits(0)
		require.Contains(s.T, check.Exits(0).Stderr.String(), gaveWay)
		require.Equal(s.T, "build.rs\ncheck\n", s.Read("log"))
	}, "perl")
}

func TestWhatACommandStartsAfterGivingWayTakesItsOwnPlace(t *testing.T) {
	s := parallel(t)
	s.holding(s.needing("1M")) // so that the hold, and its id, go on
	watcher := s.Start(idling(sharing(s.wrapped("sh", "-c", "echo held; read _; heavy-lock -- heavy-lock --no-wait -- job note:rebuilt"))))
	watcher.Stdout.Await("held")
	large := s.holding(s.needing("900M"))
	watcher.Stderr.Await(gaveWay)
	require.NoError(t, watcher.Stdin.Close())
	watcher.Stderr.Await("waiting for pid")
	require.Empty(t, s.Read("log"))
	large.Finish()
	watcher.Exits(0)
	require.Equal(t, "rebuilt\n", s.Read("log"))
}

func TestACommandThatGaveWayIsStillGuarded(t *testing.T) {
	withOneSlotAndFour(t, func(s sandbox, slots func(*exec.Cmd) *exec.Cmd) {
		const script = `echo held; read _; heavy-lock --memory 500M -- job alloc:300 wait:nested alloc:20 wait:more; job note:spared alloc:300 wait`
		watcher := s.Start(guarded(idling(slots(s.wrapped("sh", "-c", script)))))
		watcher.Stdout.Await("held")
		s.Run("heavy-lock", "--", "true")
		require.NoError(s.T, watcher.Stdin.Close())
		s.awaitUse(300)
		s.Write("nestedgo", "")
		s.awaitUse(320)
		s.Write("morego", "")
		require.Contains(s.T, watcher.Exits(137).Stderr.String(), ended)
		require.Equal(s.T, "spared\n", s.Read("log")[:len("spared\n")], "a run that it started is not its to end")
	})
}

func TestAGoProgramNeverGivesWay(t *testing.T) {
	s := parallel(t, "mage")
	p := s.Start(idling(s.mage("sh", "Run", "echo >pid; read _; :")))
	locktest.Eventually(t, "it runs", func() bool { return s.Read("pid") != "" })
	s.Start(s.Command("heavy-lock", "--timeout", "2", "--", "true")).Exits(75)
	p.Finish()
}

func TestABadIdleOrStepsIsAUsageError(t *testing.T) {
	s := parallel(t)
	for _, variable := range []string{"HEAVY_LOCK_IDLE=soon", "HEAVY_LOCK_IDLE=0", "HEAVY_LOCK_STEPS=0", "HEAVY_LOCK_STEPS=1025"} {
		require.Contains(t, s.Start(locktest.With(s.wrapped("job", "note:ran"), variable)).Exits(2).Stderr.String(), " takes off, or ")
	}
	require.Contains(t, s.Start(s.Command("heavy-lock", "--steps", "many", "--", "job", "note:ran")).Exits(2).Stderr.String(), "--steps takes off, or ")
	require.Empty(t, s.Read("log"))
}

func TestStatusSaysThatAHolderWouldGiveWay(t *testing.T) {
	s := parallel(t)
	s.holding(locktest.With(s.wrapped(), "HEAVY_LOCK_IDLE=1h"))
	s.waiting(s.wrapped("true"))
	require.Contains(t, s.status(), "\nthe holder will give way if it is idle for 1h0m0s\n")
}
