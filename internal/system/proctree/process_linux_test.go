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
