//go:build unix

package protocol_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/lock/protocol"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/proc"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

// Only the pid and its start time are replaced: no test can choose those.
func TestReferenceHolderIsWaitedOn(t *testing.T) {
	s := rig.Parallel(t)
	p := s.Sleeper()
	reference := s.Read(locktest.Root(t) + "/testdata/reference-holder.lock")
	referenceHolder := record.Decode([]byte(reference))
	data := strings.NewReplacer("4242", strconv.Itoa(p.PID), referenceHolder.ProcessStartedAt, locktest.Ps(t, "lstart", p.PID)).Replace(reference)
	s.Write(s.Path, data)

	w := s.Queue("next")
	since := referenceHolder.StartedAt.In(proc.Zone()).Format(time.TimeOnly)
	require.Contains(t, w.Stderr.String(), fmt.Sprintf("heavy-process lock: waiting for pid %d running `pnpm test` in /repo since %s (", p.PID, since))
	require.Equal(t, data, s.Read(s.Path))
	p.Finish()
	w.Served()
	s.RequireClean()
}

func TestTheLockFileIsExact(t *testing.T) {
	s := rig.Parallel(t)
	before := time.Now().UnixMilli()
	p := s.HolderProcess("go test <a> & b")
	h := s.Recorded()
	require.Regexp(t, `^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`, h.ID)
	require.WithinRange(t, h.StartedAt, time.UnixMilli(before), time.Now())
	require.Equal(t, fmt.Sprintf(`{"id":"%s","pid":%d,"processStartedAt":"%s","command":"go test <a> & b","cwd":"%s","startedAtMs":%d}`,
		h.ID, p.PID, locktest.Ps(t, "lstart", p.PID), s.Dir, h.StartedAt.UnixMilli()), s.Read(s.Path))
	require.Equal(t, []string{"heavy.lock", "heavy.lock.gate"}, s.Files())
	require.Regexp(t, `^\Q`+strings.TrimSuffix(s.Read(s.Path), "}")+`\E(,"pidNamespace":\d+)?,"key":\d+,"needBytes":1048576,"needIsGiven":true,"inProgram":true,"whyAlone":1\}$`, s.Read(s.Path+".gate"))

	p.Finish()
	s.Hold()
	require.NotEqual(t, h.ID, s.Recorded().ID)
}

func TestAHolderThatRacedInIsLinkedBack(t *testing.T) {
	s := rig.Parallel(t)
	s.DeadHolder()
	pause, judged, resume := rig.PauseAt(t, "judged stale")
	w := s.StartWait("ours", pause)
	judged()
	p := s.ForeignHolder("racer", time.Now())
	resume()
	w.Stderr.Await("running `pnpm test`")
	require.Equal(t, "racer", s.Recorded().ID)
	p.Finish()
	w.Served()
	s.RequireClean()
}

func TestALockFileThatVanishedIsNotReclaimed(t *testing.T) {
	s := rig.Parallel(t)
	var steps []string
	note := rig.Observe(func(step string) error { steps = append(steps, step); return nil })
	s.StartWait("ours", note, rig.FailOnce("link", syscall.EEXIST)).Served()
	require.Equal(t, []string{"opened the gate", "flock", "entered the gate", "drafted", "link", "link", "linked", "unlinked", "left the gate"}, steps)
}

func TestAReclaimWaitsForTheReclaimFolderUntilItExpires(t *testing.T) {
	s := rig.Parallel(t)
	s.DeadHolder()
	require.NoError(t, os.Mkdir(s.Path+".reclaim", 0o777))
	young := time.Now().Add(protocol.ReclaimExpiry - time.Second) // good for nearly twice as long
	require.NoError(t, os.Chtimes(s.Path+".reclaim", young, young))
	require.Nil(t, s.Busy(background, s.Options()))
	require.Equal(t, "dead", s.Recorded().ID)
	s.AgeReclaimFolder()
	s.Free()
}

func TestAPeersReclaimFolderIsNotTakenForADeadRunsOwn(t *testing.T) {
	for _, killedAt := range []string{"linked", "judged stale"} {
		s := rig.New(t)
		s.DeadHolder()
		s.KilledAt(killedAt)
		require.NoError(t, os.RemoveAll(s.Path+".reclaim")) // as a peer does once it has expired
		require.NoError(t, os.Mkdir(s.Path+".reclaim", 0o777))
		young := time.Now().Add(protocol.ReclaimExpiry - time.Second)
		require.NoError(t, os.Chtimes(s.Path+".reclaim", young, young))
		require.Nil(t, s.Busy(background, s.Options()), killedAt)
		require.DirExists(t, s.Path+".reclaim")
		s.AgeReclaimFolder()
		s.Free()
	}
}
