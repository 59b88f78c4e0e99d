package e2e

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

func TestPagesThatForksShareCountOnce(t *testing.T) {
	s := parallel(t, "perl")
	// The last step shows when a sample has been taken since the forks.
	const forks = `vec($filled, 200 << 20, 8) = 1;
		for (1..8) { fork or do { <STDIN>; exit } }
		vec($later, 15 << 20, 8) = 1; <STDIN>; 1 while wait > 0`
	p := s.Start(s.needing("1M", "perl", "-e", forks))
	s.awaitUse(215)
	p.Finish()
	require.InEpsilon(t, 215, s.lastPeakMiB(), 0.2)
}

func TestPagesThatForksHaveCopiedCountEach(t *testing.T) {
	s := parallel(t, "perl")
	const forks = `vec($filled, 100 << 20, 8) = 1;
		for (1..2) { fork or do { vec($filled, $_ << 12, 8) = 1 for 0..25599; <STDIN>; exit } }
		<STDIN>; 1 while wait > 0`
	p := s.Start(s.needing("1M", "perl", "-e", forks))
	s.awaitUse(280)
	p.Finish()
	require.InEpsilon(t, 300, s.lastPeakMiB(), 0.2)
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

func TestTheGuardSeesForksCopyTheirPages(t *testing.T) {
	s := parallel(t, "perl")
	// No process grows, so only an exact reading shows the 400 MiB.
	const forks = `vec($filled, 100 << 20, 8) = 1;
		for (1..3) { fork or do { vec($filled, $_ << 12, 8) = 1 for 0..25599; <STDIN>; exit } }
		<STDIN>`
	require.Contains(t, s.Start(guarded(s.wrapped("perl", "-e", forks))).Exits(137).Stderr.String(), ended)
}

func TestTheMachinesMemoryBindsWhateverTheBudget(t *testing.T) {
	s := parallel(t)
	const boundless = "HEAVY_LOCK_BUDGET=1000T"
	s.holding(locktest.With(s.needing("1M"), boundless))
	s.waiting(locktest.With(s.needing("100T", "true"), boundless)).Stderr.Await("the first in line needs 100.0 TiB, and the machine has ")
}

func TestPagesThatForksShareCountOnceWhenTheirParentHasGone(t *testing.T) {
	s := parallel(t, "perl")
	const forks = `vec($filled, 100 << 20, 8) = 1; for (1..6) { fork or do { <STDIN>; exit } } kill KILL => $$`
	p := s.Start(s.needing("1M", "sh", "-c", `perl -e "$0"; exec job alloc:20 wait`, forks))
	s.AwaitPID("pid")
	s.awaitUse(120)
	s.Write("go", "")
	p.Exits(0)
	require.Less(t, s.lastPeakMiB(), int64(200))
}
