//go:build unix

package heavylock

import (
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// edit rewrites the record in a file, in place.
func (s sandbox) edit(path string, change func(*Holder)) {
	h := decodeHolder([]byte(s.Read(path)))
	change(h)
	s.Write(path, string(h.encode()))
}

func shiftStart(d time.Duration) func(*Holder) {
	return func(h *Holder) {
		start, _ := time.Parse(time.ANSIC, h.ProcessStartedAt)
		h.ProcessStartedAt = start.Add(d).Format(time.ANSIC)
	}
}

func TestALiveHolderIsNeverPreempted(t *testing.T) {
	s := parallel(t)
	p := s.foreignHolder("live", time.Now().Add(-24*time.Hour))
	require.Equal(t, p.PID, s.busy(background, s.options()).PID)
	p.Stop(syscall.SIGSTOP)
	require.Equal(t, p.PID, s.busy(background, s.options()).PID)
}

func TestAFileThatNamesNoLiveHolderIsReclaimed(t *testing.T) {
	s := parallel(t)
	for _, content := range []string{"", "not json", `{"pid":1}`, locktest.Record(t, "dead", locktest.NoPID, "x", time.Now())} {
		s.Write(s.Path, content)
		require.Nil(t, s.status().Holder)
		s.free()
	}
}

func TestAReusedPidIsDead(t *testing.T) {
	s := parallel(t)
	for _, age := range []time.Duration{time.Second, 7 * time.Minute, 13 * time.Hour, 240 * time.Hour} {
		s.foreignHolder("reused", time.Now().Add(time.Minute))
		s.edit(s.Path, shiftStart(-age))
		s.free()
	}
	// The start is off by a zone's offset, but the process is younger than the hold.
	s.foreignHolder("reused", time.Now().Add(-time.Hour))
	s.edit(s.Path, shiftStart(-time.Hour))
	s.free()
}

func TestAHolderInAnotherTimeZoneIsLive(t *testing.T) {
	s := parallel(t)
	for _, zone := range []string{"UTC0", "JST-9", "NPT-5:45", "AOE12", "LINT-14"} {
		p := s.foreignHolder(zone, time.Now().Add(time.Minute))
		s.edit(s.Path, func(h *Holder) { h.ProcessStartedAt = locktest.Ps(t, "lstart", p.PID, "TZ="+zone) })
		require.Equal(t, zone, s.busy(background, s.options()).ID)
	}
}

func TestAZombieIsDead(t *testing.T) {
	s := parallel(t)
	cmd := s.Command("true")
	require.NoError(t, cmd.Start())
	defer func() { _ = cmd.Wait() }()
	locktest.Eventually(t, "it exits", func() bool { return locktest.Ended(t, cmd.Process.Pid) })
	require.NotEmpty(t, locktest.Ps(t, "lstart", cmd.Process.Pid))
	s.Write(s.Path, locktest.Record(t, "zombie", cmd.Process.Pid, "true", time.Now()))
	s.free()
}

// breakProbe makes every start time unreadable: this zone needs ps, which is gone.
func breakProbe(t *testing.T) {
	t.Setenv("TZ", "JST-9")
	t.Setenv("PATH", t.TempDir())
}

func TestAHolderThatCannotBeProbedIsLiveWhileItsPidExists(t *testing.T) {
	s := sandbox{locktest.New(t)}
	p := s.foreignHolder("hidden", time.Now())
	s.edit(s.Path, shiftStart(time.Second))
	require.Nil(t, s.status().Holder)
	breakProbe(t)
	require.Equal(t, "hidden", s.status().Holder.ID)
	p.Finish()
	require.Nil(t, s.status().Holder)
}

func TestRule5StopsBeforeTakingTheLock(t *testing.T) {
	s := sandbox{locktest.New(t)}
	breakProbe(t)
	_, err := Acquire(background, s.options())
	require.ErrorContains(t, err, "cannot read this process's start time")
	s.RequireClean()
}

func TestAHeldGateProvesTheHolderLive(t *testing.T) {
	for name, upset := range map[string]func(sandbox){
		"stepped clock": func(s sandbox) {
			s.edit(s.Path, shiftStart(83*time.Second))
			s.edit(s.Path+".gate", shiftStart(83*time.Second))
		},
		"other pid namespace": func(s sandbox) {
			s.edit(s.Path, func(h *Holder) { h.PID = locktest.NoPID })
			s.edit(s.Path+".gate", func(h *Holder) { h.PID = locktest.NoPID })
		},
		"deleted lock file": func(s sandbox) { require.NoError(s.T, os.Remove(s.Path)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
			p := s.holderProcess("first")
			id := s.recorded().ID
			upset(s)
			require.Equal(t, "first", s.busy(background, s.options()).Command)
			require.Equal(t, "first", s.status().Holder.Command)
			require.Contains(t, s.acquire(background, s.options(envID, id)).Env(), envID+"="+id, "a nested run joins")
			w := s.queue("second")
			p.Finish()
			w.served()
			s.RequireClean()
		})
	}
}

func TestOurOwnReleasedRecordIsDead(t *testing.T) {
	s := parallel(t)
	hold := s.hold()
	record, id := s.Read(s.Path), s.recorded().ID
	require.NoError(t, hold.Release())
	s.Write(s.Path, record)
	s.acquire(background, s.options(envID, id))
	require.NotEqual(t, id, s.recorded().ID)
}

func TestTheStartTimeIsReadAgainAfterTheClockIsSet(t *testing.T) {
	s := parallel(t)
	w := s.startWait("test", func(r *run) {
		r.wall = r.wall.Add(-83 * time.Second)
		shiftStart(-83 * time.Second)(&r.me)
	})
	require.NoError(t, w.result())
	require.Equal(t, locktest.Ps(t, "lstart", os.Getpid()), s.recorded().ProcessStartedAt)
}
