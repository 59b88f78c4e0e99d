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

func withoutFlock(r *run) { r.lock.flock = func(*os.File) error { return syscall.ENOLCK } }

func (s sandbox) ageReclaimFolder() {
	old := time.Now().Add(-reclaimExpiry)
	require.NoError(s.T, unlessMissing(os.Chtimes(s.Path+".reclaim", old, old)))
}

// replayReclaimRace returns how many runs end up holding. A judges the lock
// stale and stalls, B reclaims and takes it, A renames B's file away, and C
// links before A puts it back.
func replayReclaimRace(s sandbox, adjust func(*run)) (holders int) {
	attempt := func(name string) {
		r, err := newRun(newLock(s.Path), Options{Command: name}.withDefaults())
		require.NoError(s.T, err)
		adjust(r)
		// B and C looked before A began, so they go straight to the attempt.
		if hold, _ := r.lock.take(r.me); hold != nil {
			holders++
			s.T.Cleanup(func() { _ = hold.Release() })
		}
	}
	s.deadHolder()
	beforeRename, judged, rename := pauseAt(s.T, "judged stale")
	afterRename, renamed, finish := pauseAt(s.T, "renamed")
	a := s.startWait("A", adjust, beforeRename, afterRename)
	judged()
	s.ageReclaimFolder()
	attempt("B")
	rename()
	renamed()
	attempt("C")
	finish()
	locktest.Eventually(s.T, "A holds or waits", func() bool { return a.ended() || a.stderr.String() != "" })
	if a.ended() && a.hold != nil {
		holders++
	}
	return holders
}

func TestTheGateClosesTheReclaimRace(t *testing.T) {
	require.Equal(t, 1, replayReclaimRace(parallel(t), func(*run) {}))
}

func TestTheReclaimRaceIsRealWithoutTheGate(t *testing.T) {
	require.Equal(t, 2, replayReclaimRace(parallel(t), withoutFlock))
}

func TestWithoutFlockTheProtocolGoesOnAlone(t *testing.T) {
	s := parallel(t)
	s.deadHolder()
	first := s.startWait("first", withoutFlock)
	require.NoError(t, first.result())
	require.Equal(t, []string{"heavy.lock"}, s.Files())
	second := s.queue("second", withoutFlock)
	first.served()
	second.served()
	s.RequireClean()
}

func TestAHolderThatRacedInIsLinkedBack(t *testing.T) {
	s := parallel(t)
	s.deadHolder()
	pause, judged, resume := pauseAt(t, "judged stale")
	w := s.startWait("ours", pause)
	judged()
	p := s.foreignHolder("racer", time.Now())
	resume()
	w.stderr.Await("running `pnpm test`")
	require.Equal(t, "racer", s.recorded().ID)
	p.Finish()
	w.served()
	s.RequireClean()
}

func TestALockFileThatVanishedIsNotReclaimed(t *testing.T) {
	s := parallel(t)
	var steps []string
	s.startWait("ours", func(r *run) {
		r.lock.step = func(name string) { steps = append(steps, name) }
		r.lock.link = func(string, string) error { r.lock.link = os.Link; return syscall.EEXIST }
	}).served()
	require.Equal(t, []string{"opened the gate", "entered the gate", "drafted", "linked", "unlinked", "left the gate"}, steps)
}

func TestAReclaimWaitsForTheReclaimFolderUntilItExpires(t *testing.T) {
	s := parallel(t)
	s.deadHolder()
	require.NoError(t, os.Mkdir(s.Path+".reclaim", 0o777))
	young := time.Now().Add(reclaimExpiry - time.Second) // good for nearly twice as long
	require.NoError(t, os.Chtimes(s.Path+".reclaim", young, young))
	require.Nil(t, s.busy(background, s.options()))
	require.Equal(t, "dead", s.recorded().ID)
	s.ageReclaimFolder()
	s.free()
}

func TestAGateHeldWithNoRecordIsReported(t *testing.T) {
	s := parallel(t)
	gate, err := os.Create(s.Path + ".gate")
	require.NoError(t, err)
	defer gate.Close()
	require.NoError(t, flock(gate))

	require.Nil(t, s.busy(background, s.options()))
	require.Nil(t, s.status().Holder)
	w := s.startWait("waiter")
	w.stderr.Await("heavy-lock: nobody is recorded as the holder, but another process is using " + s.Path + ".gate")
	unflock(gate)
	w.served()
	require.NotContains(t, w.stderr.String(), "waiting for pid")
	s.RequireClean()
}

func TestTryAcquireRetriesABusyGate(t *testing.T) {
	s := parallel(t)
	r, err := newRun(newLock(s.Path), s.options())
	require.NoError(t, err)
	r.lock.flock = func(*os.File) error { r.lock.flock = flock; return syscall.EWOULDBLOCK }
	r.blockedAt = time.Now().Add(time.Hour) // however slow this machine is
	hold, err := r.tryBriefly(background)
	require.NoError(t, err)
	require.NoError(t, hold.Release())
	s.RequireClean()
}

func TestAGateUnlinkedBeforeTheFlockAdmitsNobody(t *testing.T) {
	s := parallel(t)
	pause, opened, resume := pauseAt(t, "opened the gate")
	late := s.startWait("late", pause)
	opened()
	// Another run clears that gate away and holds a new one.
	first := s.startWait("first")
	require.NoError(t, first.result())
	require.NoError(t, os.Remove(s.Path))
	resume()
	late.stderr.Await("running `first`")
	first.served()
	late.served()
}

func TestADeadHoldersCopyAdmitsNobody(t *testing.T) {
	s := parallel(t)
	p := s.holderProcess("killed")
	id := s.recorded().ID
	p.Signal(syscall.SIGKILL)
	p.Wait()
	require.NoError(t, os.Remove(s.Path))
	s.acquire(background, s.options(envID, id))
	require.Equal(t, os.Getpid(), s.recorded().PID)
}

func TestNoChildInheritsTheGate(t *testing.T) {
	s := parallel(t)
	s.hold()
	s.Run("sh", "-c", `for fd in /dev/fd/*; do [ ! "$fd" -ef "$HEAVY_PROCESS_LOCK.gate" ] || exit 1; done`)
}
