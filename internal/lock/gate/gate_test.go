//go:build unix

package gate_test

import (
	"context"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/lock/protocol"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/filelock"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

var background = context.Background()

var withoutFlock = rig.At("flock", func() error { return syscall.ENOTSUP })

// replayReclaimRace returns how many runs end up holding. A judges the lock
// stale and stalls, B reclaims and takes it, A renames B's file away, and C
// links before A puts it back.
func replayReclaimRace(s rig.Sandbox, adjust rig.Adjust) (holders int) {
	attempt := func(name string) {
		me := record.Holder{ID: s.Prepare(name, adjust).ID, PID: os.Getpid(), ProcessStartedAt: locktest.Ps(s.T, "lstart", os.Getpid()), Command: name}
		// B and C looked before A began, so they go straight to the attempt.
		if hold, _ := lock.New(s.Path).Take(me); hold != nil {
			holders++
			s.T.Cleanup(func() { _ = hold.Release() })
		}
	}
	s.DeadHolder()
	beforeRename, judged, rename := rig.PauseAt(s.T, "judged stale")
	afterRename, renamed, finish := rig.PauseAt(s.T, "renamed")
	a := s.StartWait("A", adjust, beforeRename, afterRename)
	judged()
	s.AgeReclaimFolder()
	attempt("B")
	rename()
	renamed()
	attempt("C")
	finish()
	locktest.Eventually(s.T, "A holds or waits", func() bool { return a.Ended() || a.Stderr.String() != "" })
	if a.Ended() && a.Result() == nil {
		holders++
	}
	return holders
}

func TestTheGateClosesTheReclaimRace(t *testing.T) {
	require.Equal(t, 1, replayReclaimRace(rig.Parallel(t), func(*rig.Run) {}))
}

func TestTheReclaimRaceIsRealWithoutTheGate(t *testing.T) {
	require.Equal(t, 2, replayReclaimRace(rig.Parallel(t), withoutFlock))
}

func TestWithoutFlockTheProtocolGoesOnAlone(t *testing.T) {
	s := rig.Parallel(t)
	s.DeadHolder()
	first := s.StartWait("first", withoutFlock)
	require.NoError(t, first.Result())
	require.Equal(t, []string{"heavy.lock"}, s.Files())
	second := s.Queue("second", withoutFlock)
	first.Served()
	second.Served()
	s.RequireClean()
}

func TestAGateHeldWithNoRecordIsReported(t *testing.T) {
	s := rig.Parallel(t)
	gate, err := os.Create(s.Path + ".gate")
	require.NoError(t, err)
	defer gate.Close()
	require.NoError(t, filelock.Try(gate))

	require.Nil(t, s.Busy(background, s.Options()))
	require.Nil(t, s.Status().Holder)
	w := s.StartWait("waiter")
	w.Stderr.Await("heavy-lock: nobody is recorded as the holder, but another process is using " + s.Path + ".gate")
	filelock.Close(gate)
	w.Served()
	require.NotContains(t, w.Stderr.String(), "waiting for pid")
	s.RequireClean()
}

func TestAGateUnlinkedBeforeTheFlockAdmitsNobody(t *testing.T) {
	s := rig.Parallel(t)
	pause, opened, resume := rig.PauseAt(t, "opened the gate")
	late := s.StartWait("late", pause)
	opened()
	// Another run clears that gate away and holds a new one.
	first := s.StartWait("first")
	require.NoError(t, first.Result())
	require.NoError(t, os.Remove(s.Path))
	resume()
	late.Stderr.Await("running `first`")
	first.Served()
	late.Served()
}

func TestTheIDOfAKilledHolderJoinsNothing(t *testing.T) {
	for name, deleted := range map[string]bool{"through its lock file": false, "through the gate's copy": true} {
		t.Run(name, func(t *testing.T) {
			s := rig.Parallel(t)
			p := s.HolderProcess("killed")
			id := s.Recorded().ID
			p.Signal(syscall.SIGKILL)
			p.Wait()
			if deleted {
				require.NoError(t, os.Remove(s.Path))
			}
			s.Acquire(background, s.Options(rig.EnvID, id))
			require.Equal(t, os.Getpid(), s.Recorded().PID)
		})
	}
}

func TestNoChildInheritsTheGate(t *testing.T) {
	s := rig.Parallel(t)
	s.Hold()
	s.Run("sh", "-c", `for fd in /dev/fd/*; do [ ! "$fd" -ef "$HEAVY_PROCESS_LOCK.gate" ] || exit 1; done`)
}

func TestOnlyALackOfSupportDropsTheGate(t *testing.T) {
	for _, cause := range []error{syscall.ENOLCK, syscall.EIO, syscall.EBADF} {
		s := rig.New(t)
		err := s.StartWait("test", rig.FailOnce("flock", cause)).Result()
		require.ErrorIs(t, err, cause)
		require.ErrorContains(t, err, "flock "+s.Path+".gate")
		require.NoFileExists(t, s.Path)
		s.Free()
	}
}

// The record of a holder from another pid namespace can match a live process here.
func TestAFreeGateProvesDeathWhateverThePidSays(t *testing.T) {
	for _, killedAt := range []string{"", "judged stale", "renamed"} {
		s := rig.New(t)
		s.ForeignHolder(record.NewID(), time.Now())
		s.Write(s.Path+".gate", s.Read(s.Path))
		require.Nil(t, s.Status().Holder)
		if killedAt != "" {
			s.KilledAt(killedAt)
		}
		s.Free()
	}
}

func TestARefusalNamesTheFileInUse(t *testing.T) {
	s := rig.Parallel(t)
	s.DeadHolder()
	require.NoError(t, os.Mkdir(s.Path+".reclaim", 0o777))
	young := time.Now().Add(protocol.ReclaimExpiry - time.Second)
	require.NoError(t, os.Chtimes(s.Path+".reclaim", young, young))
	_, err := heavylock.TryAcquire(background, s.Options())
	require.EqualError(t, err, "nobody is recorded as the holder, but another process is using "+s.Path+".reclaim")
}
