//go:build unix

package protocol_test

import (
	"context"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

var background = context.Background()

// edit rewrites the record in a file, in place.
func edit(s rig.Sandbox, path string, change func(*record.Holder)) {
	h := record.Decode([]byte(s.Read(path)))
	change(h)
	s.Write(path, string(h.Encode()))
}

func shiftStart(d time.Duration) func(*record.Holder) {
	return func(h *record.Holder) {
		start, _ := time.Parse(time.ANSIC, h.ProcessStartedAt)
		h.ProcessStartedAt = start.Add(d).Format(time.ANSIC)
	}
}

func TestALiveHolderIsNeverPreempted(t *testing.T) {
	s := rig.Parallel(t)
	p := s.ForeignHolder("live", time.Now().Add(-24*time.Hour))
	require.Equal(t, p.PID, s.Busy(background, s.Options()).PID)
	p.Stop(syscall.SIGSTOP)
	require.Equal(t, p.PID, s.Busy(background, s.Options()).PID)
}

func TestAFileThatNamesNoLiveHolderIsReclaimed(t *testing.T) {
	s := rig.Parallel(t)
	for _, content := range []string{"", "not json", `{"pid":1}`, locktest.Record(t, "dead", locktest.NoPID, "x", time.Now())} {
		s.Write(s.Path, content)
		require.Nil(t, s.Status().Holder)
		s.Free()
	}
}

func TestAReusedPidIsDead(t *testing.T) {
	s := rig.Parallel(t)
	for _, age := range []time.Duration{time.Second, 7 * time.Minute, 13 * time.Hour, 240 * time.Hour} {
		s.ForeignHolder("reused", time.Now().Add(time.Minute))
		edit(s, s.Path, shiftStart(-age))
		s.Free()
	}
	// The start is off by a zone's offset, but the process is younger than the hold.
	s.ForeignHolder("reused", time.Now().Add(-time.Hour))
	edit(s, s.Path, shiftStart(-time.Hour))
	s.Free()
}

func TestAHolderInAnotherTimeZoneIsLive(t *testing.T) {
	s := rig.Parallel(t)
	for _, zone := range []string{"UTC0", "JST-9", "NPT-5:45", "AOE12", "LINT-14"} {
		p := s.ForeignHolder(zone, time.Now().Add(time.Minute))
		edit(s, s.Path, func(h *record.Holder) { h.ProcessStartedAt = locktest.Ps(t, "lstart", p.PID, "TZ="+zone) })
		require.Equal(t, zone, s.Busy(background, s.Options()).ID)
	}
}

func TestAZombieIsDead(t *testing.T) {
	s := rig.Parallel(t)
	cmd := s.Command("true")
	require.NoError(t, cmd.Start())
	defer func() { _ = cmd.Wait() }()
	locktest.Eventually(t, "it exits", func() bool { return locktest.Ended(t, cmd.Process.Pid) })
	require.NotEmpty(t, locktest.Ps(t, "lstart", cmd.Process.Pid))
	s.Write(s.Path, locktest.Record(t, "zombie", cmd.Process.Pid, "true", time.Now()))
	s.Free()
}

func TestAHeldGateProvesTheHolderLive(t *testing.T) {
	for name, upset := range map[string]func(rig.Sandbox){
		"stepped clock": func(s rig.Sandbox) {
			edit(s, s.Path, shiftStart(83*time.Second))
			edit(s, s.Path+".gate", shiftStart(83*time.Second))
		},
		"other pid namespace": func(s rig.Sandbox) {
			edit(s, s.Path, func(h *record.Holder) { h.PID = locktest.NoPID })
			edit(s, s.Path+".gate", func(h *record.Holder) { h.PID = locktest.NoPID })
		},
		"deleted lock file": func(s rig.Sandbox) { require.NoError(s.T, os.Remove(s.Path)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := rig.Parallel(t)
			p := s.HolderProcess("first")
			id := s.Recorded().ID
			upset(s)
			require.Equal(t, "first", s.Busy(background, s.Options()).Command)
			require.Equal(t, "first", s.Status().Holder.Command)
			require.Contains(t, s.Acquire(background, s.Options(rig.EnvID, id)).Env(), rig.EnvID+"="+id, "a nested run joins")
			w := s.Queue("second")
			p.Finish()
			w.Served()
			s.RequireClean()
		})
	}
}

func TestOurOwnReleasedRecordIsDead(t *testing.T) {
	s := rig.Parallel(t)
	hold := s.Hold()
	data := s.Read(s.Path)
	id := s.Recorded().ID
	require.NoError(t, hold.Release())
	s.Write(s.Path, data)
	s.Acquire(background, s.Options(rig.EnvID, id))
	require.NotEqual(t, id, s.Recorded().ID)
}
