package e2e

import (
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
