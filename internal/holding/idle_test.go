//go:build linux || darwin

package holding_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

// holdFor takes the lock for a shell script, which is soon idle if it is quiet.
func holdFor(s rig.Sandbox, script string, adjust ...rig.Adjust) (*rig.Waiter, *locktest.Process) {
	holder := s.StartWait("watcher", append(adjust, func(r *rig.Run) {
		r.Pace.Idle = 60 * time.Millisecond
	})...)
	var p *locktest.Process
	_, err := holder.Hold().NewCommand().Watch(func() (proctree.Scope, error) {
		p = s.Start(s.Command("sh", "-c", script))
		return proctree.Scope{Root: p.PID}, nil
	})
	require.NoError(s.T, err)
	return holder, p
}

func saysIdle(s rig.Sandbox) bool {
	return strings.Contains(strings.Join(s.Status().Notes, "\n"), "has been idle")
}

func TestEveryoneIsToldOfAnIdleHolderUntilItWorksAgain(t *testing.T) {
	for name, adjust := range map[string]rig.Adjust{"alone": func(*rig.Run) {}, "sharing": rig.Shares} {
		t.Run(name, func(t *testing.T) {
			s := rig.Parallel(t)
			holder, command := holdFor(s, "read _; while :; do :; done", adjust)
			locktest.Eventually(t, "the status says so", func() bool { return saysIdle(s) })
			const idle = `has been idle for \d+s; it may be a watcher, or be waiting for input or a daemon`
			waiter := requireToldOnceWhenOthersWait(s, holder, idle)
			waiter.Stderr.Await("has been idle")
			require.Equal(t, 1, strings.Count(waiter.Stderr.String(), "has been idle"))

			require.NoError(t, command.Stdin.Close())
			locktest.Eventually(t, "it is idle no more", func() bool { return !saysIdle(s) })
		})
	}
}

func TestACommandWithinItsUsualTimeIsNotIdle(t *testing.T) {
	s := rig.Parallel(t)
	holder, _ := holdFor(s, "exec cat", func(r *rig.Run) {
		r.History = s.History()
		cwd, err := syscall.Getwd()
		require.NoError(t, err)
		require.NoError(t, history.Store(r.History).Add(history.Entry{Subject: history.Identify("watcher", cwd), Held: time.Hour}))
	})
	s.Queue("waiter")
	require.Never(t, func() bool { return saysIdle(s) || holder.Stderr.String() != "" }, 300*time.Millisecond, 20*time.Millisecond)
}
