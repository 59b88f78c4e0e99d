package proctree

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

func TestMain(m *testing.M) { locktest.Main(m) }

func TestBothWaysOfFindingChildrenAgree(t *testing.T) {
	child := locktest.New(t).Sleeper()
	for _, list := range []childLister{listChildren, listFromTable()} {
		pids, _ := list(os.Getpid(), process{})
		require.Equal(t, []int{child.PID}, pids)
	}
}

// This is how macOS finds a tree, where nothing adopts the orphans.
func TestAGroupHasItsOrphansAndNoDaemon(t *testing.T) {
	s := locktest.New(t)
	locktest.Need(t, "setsid")
	p := s.Start(s.Command("sh", "-c", `exec 3<&0; (cat <&3 & echo $! >orphan); (setsid sh -c 'echo $$ >daemon; exec cat' <&3 &); echo ready; exec cat`))
	p.Stdout.Await("ready")
	s.AwaitPID("daemon")
	require.ElementsMatch(t, []int{p.PID, s.AwaitPID("orphan")}, New(Scope{Root: p.PID, Group: p.PID}).PIDs())
	p.Finish()
}

func TestWhatAStatusFileCounts(t *testing.T) {
	all, mapped, _ := cheapFigures([]byte("Name:\tx\nVmRSS:\t 999 kB\nRssAnon:\t 100 kB\nRssFile:\t 879 kB\nRssShmem:\t 20 kB\nVmSwap:\t 3 kB\n"))
	require.Equal(t, []int64{123 << 10, 20 << 10}, []int64{all, mapped})
	all, _, detailed := cheapFigures([]byte("Name:\tgVisor\nVmSize:\t900 kB\nVmRSS:\t50 kB\nVmData:\t70 kB\n"))
	require.EqualValues(t, 50<<10, all)
	require.False(t, detailed)
}

func TestATreeDoesNotTakeALaterOwnerOfItsPIDForItsRoot(t *testing.T) {
	stranger := locktest.New(t).Sleeper()
	tree := New(Scope{Root: stranger.PID})
	earlier := tree.members[stranger.PID]
	earlier.started--
	tree.members[stranger.PID] = earlier
	require.False(t, tree.End(func(int64) bool { return true }))
	stranger.Finish()
}
