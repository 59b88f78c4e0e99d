//go:build unix

package e2e

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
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
		locktest.Eventually(s.T, "only its note is left", func() bool { return slices.Equal(s.Files(), []string{"heavy.lock.gaveway"}) })
		require.Regexp(s.T, fmt.Sprintf(`\ngave way +%d .* read _\n`, watcher.PID), s.status())

		watcher.Signal(syscall.SIGTERM)
		watcher.Exits(7)
		s.RequireClean()
		entries := s.entries()
		require.Len(s.T, entries, 2)
		require.True(s.T, entries[0].GaveWay || entries[1].GaveWay)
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

func TestStatusSaysNothingThatIsTrueOfEveryHolder(t *testing.T) {
	s := parallel(t)
	s.holding(locktest.With(s.wrapped(), "HEAVY_LOCK_IDLE=1h"))
	s.waiting(s.wrapped("true"))
	require.NotContains(t, s.status(), "give way")
}

// gaveWayFor starts a shell script that has given way by the time that its input ends.
func (s sandbox) gaveWayFor(script string, slots func(*exec.Cmd) *exec.Cmd) *locktest.Process {
	p := s.Start(guarded(idling(slots(s.wrapped("sh", "-c", "echo held; read _; "+script)))))
	p.Stdout.Await("held")
	s.Run("heavy-lock", "--", "true")
	require.NoError(s.T, p.Stdin.Close())
	return p
}

func TestACommandThatGaveWayIsGuardedWhileARunInsideItHasTheLock(t *testing.T) {
	withOneSlotAndFour(t, func(s sandbox, slots func(*exec.Cmd) *exec.Cmd) {
		p := s.gaveWayFor("heavy-lock --memory 1M -- job wait:inner & job wait:hog alloc:300 wait", slots)
		inner := s.outlives("innerpid")
		s.Write("hoggo", "")
		require.Contains(s.T, p.Exits(137).Stderr.String(), ended)
		require.False(s.T, locktest.Ended(s.T, inner), "no run ends another run's command")
		s.Write("innergo", "")
		s.awaitEnd(inner)
	})
}

func TestALauncherDoesNotAnswerForTheRunsThatItStarts(t *testing.T) {
	withOneSlotAndFour(t, func(s sandbox, slots func(*exec.Cmd) *exec.Cmd) {
		const script = `heavy-lock -- job alloc:150 wait:a & a=$!
			until [ -s apid ]; do sleep 0.1; done
			heavy-lock -- job alloc:150 wait:b && wait $a`
		p := s.gaveWayFor(script, slots)
		s.outlives("bpid")
		s.Run("heavy-lock", "--", "true")
		s.Start(idling(s.wrapped("sleep", "2"))).Exits(0) // every guard looks at least once a second
		require.Equal(s.T, 3, strings.Count(s.status(), "\ngave way "))
		s.Write("ago", "")
		s.Write("bgo", "")
		p.Exits(0)
	})
}

func TestAJoinedGoProgramTakesTheLockOnceItsOuterRunHasGivenWay(t *testing.T) {
	for _, way := range []string{"Mage", "library"} {
		t.Run(way, func(t *testing.T) {
			s := parallel(t, "magefile")
			p := s.Start(idling(s.wrapped("magefile", "lockedAfterAPause", way)))
			p.Stdout.Await("held")
			holder := s.holder()
			require.NoError(t, p.Stdin.Close())
			p.Stderr.Await(fmt.Sprint("waiting for pid ", holder.PID))
			require.Empty(t, s.Read("log"))
			holder.Finish()
			p.Exits(0)
			require.Equal(t, "later\n", s.Read("log"))
		})
	}
}
