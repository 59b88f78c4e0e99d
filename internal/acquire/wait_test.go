//go:build unix

package acquire_test

import (
	"context"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/acquire"
	"github.com/heavylock/heavy-lock/internal/system/filelock"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

var background = context.Background()

func TestEveryWaiterReportsEachHolder(t *testing.T) {
	s := rig.Parallel(t)
	p := s.HolderProcess("one")
	second := s.Queue("two")
	third := s.Queue("three")
	fourth := s.Queue("four")
	p.Finish()
	third.Stderr.Await("running `two`")
	fourth.Stderr.Await("running `two`")
	second.Served()
	fourth.Stderr.Await("running `three`")
	third.Served()
	fourth.Served()
	line := func(name string) string {
		return "heavy-process lock: waiting for pid \\d+ running `" + name + "` in \\S.* since \\d\\d:\\d\\d:\\d\\d \\((\\d+m )?\\d+s\\)\n"
	}
	require.Regexp(t, "^"+line("one")+"heavy-lock: 2 ahead in line\n"+line("two")+line("three")+"heavy-process lock: acquired after (\\d+m )?\\d+s\n$", fourth.Stderr.String())
}

func TestTheReminderDoesNotWaitForAPoll(t *testing.T) {
	s := rig.Parallel(t)
	s.Hold()
	w := s.Queue("waiter", rig.NeverPolls, func(r *rig.Run) { r.Pace.Remind = 10 * time.Millisecond })
	locktest.Eventually(t, "it reminds twice", func() bool { return strings.Count(w.Stderr.String(), "waiting for") > 2 })
}

func TestTheFirstInLineWatchesAnotherImplementation(t *testing.T) {
	s := rig.Parallel(t)
	s.ForeignHolder("peer", time.Now())
	waiters := s.QueueMany(5, rig.NeverPolls)
	waiters[0].Cancel() // the next must take over the watch
	require.ErrorIs(t, waiters[0].Result(), context.Canceled)
	require.NoError(t, os.Remove(s.Path))
	rig.ServeInOrder(t, waiters[1:]...)
	s.RequireClean()
}

func TestWaitersPausedUnseenArePassedInOrder(t *testing.T) {
	s := rig.Parallel(t)
	hold := s.Hold()
	var paused []*rig.Wait
	var resumes []func()
	for range 2 {
		pause, queued, resume := rig.PauseAt(t, "queued")
		paused = append(paused, s.StartWait("paused", pause))
		resumes = append(resumes, resume)
		queued()
	}
	waiters := s.QueueMany(4)
	require.NoError(t, hold.Release())
	rig.ServeInOrder(t, waiters...)
	for i, w := range paused {
		resumes[i]()
		w.Served()
	}
	s.RequireClean()
}

func TestAKilledHolderIsReplacedAtTheNextLook(t *testing.T) {
	s := rig.Parallel(t)
	p := s.HolderProcess("killed")
	pause, queued, resume := rig.PauseAt(t, "queued")
	var polls atomic.Int32
	first := s.StartWait("first", rig.At("queued", func() error { polls.Add(1); return nil }), func(r *rig.Run) {
		r.Pace.PauseEvery = time.Nanosecond // a death earns pollers no pause
	}, pause)
	queued()
	second := s.Queue("second", rig.Patient)
	p.Signal(syscall.SIGKILL)
	p.Wait()
	resume()
	rig.ServeInOrder(t, first, second)
	require.EqualValues(t, 1, polls.Load())
	s.RequireClean()
}

func TestAnImplementationThatOnlyPollsIsNotStarved(t *testing.T) {
	s := rig.Parallel(t)
	locktest.Need(t, "literalpeer")
	quickMarks := func(r *rig.Run) { r.Pace.PauseEvery = 2 * time.Second }
	holder := s.StartWait("ours")
	require.NoError(t, holder.Result())
	peer := s.Start(s.Command("literalpeer", "--", "echo", "served"))
	peer.Stderr.Await("waiting for")
	// One of ours is always waiting when another releases.
	locktest.Eventually(t, "the peer is served", func() bool {
		next := s.Queue("ours", quickMarks)
		holder.Served()
		holder = next
		require.NoError(t, next.Result())
		return peer.Stdout.String() != ""
	})
	peer.Exits(0)
}

func TestTheFirstInLineLeavesTheLockFreeAfterAMark(t *testing.T) {
	s := rig.Parallel(t)
	s.ForeignHolder("long", time.Now().Add(-5*time.Minute))
	w := s.Queue("next", func(r *rig.Run) { r.Pace.PauseEvery = 5 * time.Minute })
	released := time.Now()
	require.NoError(t, os.Remove(s.Path))
	require.NoError(t, w.Result())
	require.Greater(t, s.Recorded().StartedAt.Sub(released), time.Second, "a poll must fit in the pause")
}

func TestTryRetriesABusyGate(t *testing.T) {
	s := rig.Parallel(t)
	held, err := acquire.NewRun(s.Prepare("test", rig.FailOnce("flock", filelock.ErrHeld)).Request).Try(background)
	require.NoError(t, err)
	require.NoError(t, held.Release())
	s.RequireClean()
}

// With no poll, only a watch on the process can serve these.
func TestEachFirstInLineWatchesItsHolderDie(t *testing.T) {
	s := rig.Parallel(t)
	first := s.HolderProcess("first")
	second := s.WaiterProcess("second")
	last := s.Queue("last", rig.NeverPolls)
	first.Signal(syscall.SIGKILL)
	second.Stdout.Await("held")
	last.Stderr.Await("running `second`")
	second.Signal(syscall.SIGKILL)
	last.Served()
	s.RequireClean()
}

// Each waiter last saw the long hold, and never looks again until it is rung.
func TestOnlyTheFirstAfterALongHoldPauses(t *testing.T) {
	s := rig.Parallel(t)
	s.ForeignHolder("long", time.Now().Add(-time.Hour))
	var sleeps atomic.Int32
	first := s.Queue("first", rig.NeverPolls)
	pause, queued, resume := rig.PauseAt(t, "queued")
	second := s.StartWait("second", rig.NeverPolls, pause, rig.At("queued", func() error { sleeps.Add(1); return nil }),
		func(r *rig.Run) { r.Pace.PauseEvery = time.Minute })
	queued()
	require.NoError(t, os.Remove(s.Path))
	first.Served()
	resume()
	second.Served()
	require.EqualValues(t, 1, sleeps.Load())
}

func TestABlockedStreamHoldsUpNoWait(t *testing.T) {
	s := rig.Parallel(t)
	unread, stream := io.Pipe()
	defer func() { _ = unread.Close() }()
	blocked := func(r *rig.Run) { r.Stderr = stream }
	hold := s.Hold()
	cancelled := s.StartWait("cancelled", blocked)
	locktest.Eventually(t, "it queues", func() bool { return s.Line() == "cancelled" })
	served := s.StartWait("served", blocked)
	locktest.Eventually(t, "both queue", func() bool { return s.Line() == "cancelled served" })
	cancelled.Cancel()
	require.ErrorIs(t, cancelled.Result(), context.Canceled)
	require.NoError(t, hold.Release())
	served.Served()
}
