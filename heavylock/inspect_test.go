//go:build unix

package heavylock_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

func TestInspectShowsTheLineAndChangesNothing(t *testing.T) {
	s := rig.Parallel(t)
	began := time.Now().Truncate(time.Millisecond)
	holder := s.HolderProcess("holder")
	dead := s.WaiterProcess("dead")
	waiter := s.WaiterProcess("waiter")
	for _, p := range []*locktest.Process{dead, waiter} {
		p.Stop(syscall.SIGSTOP)
	}
	dead.Signal(syscall.SIGKILL)
	dead.Wait()
	holder.Stop(syscall.SIGSTOP) // or it might clear the line itself
	before := rig.Snapshot(t, s.Folder())

	status, err := heavylock.Inspect(background, s.Options("CI", "true"))
	h := s.Recorded()
	require.NoError(t, err)
	require.Len(t, status.Waiters, 1)
	require.WithinRange(t, status.Waiters[0].Since, began, time.Now())
	require.Equal(t, heavylock.Status{
		Path: s.Path, Holder: &heavylock.Holder{ID: h.ID, PID: h.PID, ProcessStartedAt: h.ProcessStartedAt, Command: h.Command, Cwd: h.Cwd, StartedAt: h.StartedAt},
		Waiters: []heavylock.Waiter{{PID: waiter.PID, Command: "waiter", Cwd: s.Dir, Since: status.Waiters[0].Since, NeedBytes: 1 << 20}},
		Running: []heavylock.Running{{PID: h.PID, Command: h.Command, Cwd: h.Cwd, StartedAt: h.StartedAt, MemoryBytes: status.Running[0].MemoryBytes, NeedBytes: 1 << 20}},
		Notes: []string{
			"the holder is stopped, as after Ctrl-Z; it keeps the lock until it is resumed or ended",
			"CI is set, so commands from here skip the lock",
		},
	}, status)

	holder.Signal(syscall.SIGKILL)
	holder.Wait()
	require.Nil(t, s.Status().Holder)
	require.Equal(t, before, rig.Snapshot(t, s.Folder()))

	status, err = heavylock.Inspect(background, heavylock.Options{Path: s.In("absent/lock")})
	require.NoError(t, err)
	require.Equal(t, heavylock.Status{Path: s.In("absent/lock")}, status)
	require.NoDirExists(t, s.In("absent"))
}
