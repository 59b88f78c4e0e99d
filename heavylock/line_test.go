//go:build unix

package heavylock

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

func (s sandbox) line() string {
	var names []string
	for _, w := range s.status().Waiters {
		names = append(names, w.Command)
	}
	return strings.Join(names, " ")
}

func (s sandbox) queueMany(n int, adjust ...func(*run)) (waiters []*waiter) {
	for i := range n {
		waiters = append(waiters, s.queue(strconv.Itoa(i), adjust...))
	}
	return waiters
}

// serveInOrder fails if any waiter gets the lock before one ahead of it.
func serveInOrder(t *testing.T, waiters ...*waiter) {
	t.Helper()
	for i, w := range waiters {
		locktest.Eventually(t, "the next is served", func() bool {
			for j, later := range waiters[i+1:] {
				require.False(t, later.ended(), "waiter %d went before %d", i+1+j, i)
			}
			return w.ended()
		})
		w.served()
	}
}

func TestFiftyWaitersAreServedInOrder(t *testing.T) {
	for name, poll := range map[string]func(*run){"by the bell alone": neverPolls, "while polling": func(r *run) { r.poll = 50 * time.Millisecond }} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
			hold, waiters := s.hold(), s.queueMany(50, poll)
			require.NoError(t, hold.Release())
			serveInOrder(t, waiters...)
			s.RequireClean()
		})
	}
}

func TestTheFirstInLineWatchesAnotherImplementation(t *testing.T) {
	s := parallel(t)
	s.foreignHolder("peer", time.Now())
	waiters := s.queueMany(5, neverPolls)
	waiters[0].cancel() // the next must take over the watch
	require.ErrorIs(t, waiters[0].result(), context.Canceled)
	require.NoError(t, os.Remove(s.Path))
	serveInOrder(t, waiters[1:]...)
	s.RequireClean()
}

func TestANewcomerNeverJumpsAWaiter(t *testing.T) {
	s := parallel(t)
	pause, queued, resume := pauseAt(t, "queued")
	hold, slow := s.hold(), s.startWait("slow", pause)
	queued()
	require.NoError(t, hold.Release())
	require.Nil(t, s.busy(background, s.options()), "free, but another is ahead")
	newcomer := s.startWait("newcomer", func(r *run) { r.turn.patience = time.Hour })
	locktest.Eventually(t, "it queues", func() bool { return s.line() == "slow newcomer" })
	require.Empty(t, newcomer.stderr.String(), "there is no holder to name")
	resume()
	serveInOrder(t, slow, newcomer)
}

func TestAJoinedRunNeverQueues(t *testing.T) {
	s := parallel(t)
	s.holderProcess("outer")
	s.queue("waiter")
	s.acquire(background, s.options(envID, s.recorded().ID))
	require.Equal(t, "waiter", s.line())
}

// With no poll and no patience to run out, only the bell can serve these.
func TestThoseWhoLeaveOrStopDelayNobody(t *testing.T) {
	s := parallel(t)
	bellOnly := func(r *run) { neverPolls(r); r.turn.patience = time.Hour }
	hold := s.hold()
	killed, stopped, cancelled := s.waiterProcess("killed"), s.waiterProcess("stopped"), s.queue("cancelled")
	a, alsoStopped, b := s.queue("a", bellOnly), s.waiterProcess("also"), s.queue("b", bellOnly)
	killed.Signal(syscall.SIGKILL)
	killed.Wait()
	stopped.Stop(syscall.SIGSTOP)
	alsoStopped.Stop(syscall.SIGSTOP)
	cancelled.cancel()
	require.Error(t, cancelled.result())
	require.Equal(t, "stopped a also b", s.line())

	require.NoError(t, hold.Release())
	serveInOrder(t, a, b)
	hold = s.hold()
	last := s.queue("last", bellOnly)
	stopped.Signal(syscall.SIGCONT)
	alsoStopped.Signal(syscall.SIGCONT)
	require.NoError(t, hold.Release())
	stopped.Finish()
	alsoStopped.Finish()
	last.served()
	s.RequireClean()
}

func TestWaitersPausedUnseenArePassedInOrder(t *testing.T) {
	s := parallel(t)
	hold := s.hold()
	var paused []*waiter
	var resumes []func()
	for range 2 {
		pause, queued, resume := pauseAt(t, "queued")
		paused, resumes = append(paused, s.startWait("paused", pause)), append(resumes, resume)
		queued()
	}
	waiters := s.queueMany(4)
	require.NoError(t, hold.Release())
	serveInOrder(t, waiters...)
	for i, w := range paused {
		resumes[i]()
		w.served()
	}
	s.RequireClean()
}

func TestAKilledHolderIsReplacedAtTheNextLook(t *testing.T) {
	s := parallel(t)
	p := s.holderProcess("killed")
	pause, queued, resume := pauseAt(t, "queued")
	var polls atomic.Int32
	first := s.startWait("first", func(r *run) {
		r.lock.step = func(name string) {
			if name == "queued" {
				polls.Add(1)
			}
		}
		r.turn.mark = time.Nanosecond // a death earns pollers no pause
	}, pause)
	queued()
	second := s.queue("second", func(r *run) { r.turn.patience = time.Hour })
	p.Signal(syscall.SIGKILL)
	p.Wait()
	resume()
	serveInOrder(t, first, second)
	require.EqualValues(t, 1, polls.Load())
	s.RequireClean()
}

func TestADeletedLineIsRebuiltInOrder(t *testing.T) {
	s := parallel(t)
	hold, waiters := s.hold(), s.queueMany(5)
	require.NoError(t, os.Rename(s.Path+".queue", s.In("deleted")))
	locktest.Eventually(t, "all are back", func() bool { return s.line() == "0 1 2 3 4" })
	require.NoError(t, hold.Release())
	serveInOrder(t, waiters...)
	s.RequireClean()
}

func TestPollersGetAPauseAfterAHoldThatSpannedAMark(t *testing.T) {
	mark := time.Date(2026, 9, 26, 12, 5, 0, 0, time.UTC)
	pauseAfter := func(from, to time.Duration) time.Duration {
		turn := newTurn()
		return max(0, turn.courtesy(&Holder{StartedAt: mark.Add(from)}, mark.Add(to)))
	}
	require.Equal(t, 1200*time.Millisecond, pauseAfter(-time.Second, time.Second))
	require.Zero(t, pauseAfter(time.Second, 299*time.Second))
}

func TestAnImplementationThatOnlyPollsIsNotStarved(t *testing.T) {
	s := parallel(t)
	locktest.Need(t, "literalpeer")
	quickMarks := func(r *run) { r.turn.mark = 2 * time.Second }
	holder := s.startWait("ours")
	require.NoError(t, holder.result())
	peer := s.Start(s.Command("literalpeer", "--", "echo", "served"))
	peer.Stderr.Await("waiting for")
	// One of ours is always waiting when another releases.
	locktest.Eventually(t, "the peer is served", func() bool {
		next := s.queue("ours", quickMarks)
		holder.served()
		holder = next
		require.NoError(t, next.result())
		return peer.Stdout.String() != ""
	})
	peer.Exits(0)
}

func TestTheFirstInLineLeavesTheLockFreeAfterAMark(t *testing.T) {
	s := parallel(t)
	s.foreignHolder("long", time.Now().Add(-courtesyMark))
	w := s.queue("next")
	released := time.Now()
	require.NoError(t, os.Remove(s.Path))
	require.NoError(t, w.result())
	require.Greater(t, s.recorded().StartedAt.Sub(released), time.Second, "a poll must fit in the pause")
}

func snapshot(t *testing.T, folder string) (files []string) {
	require.NoError(t, filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			files = append(files, fmt.Sprint(path, info.Size(), info.ModTime()))
		}
		return err
	}))
	return files
}

func TestInspectShowsTheLineAndChangesNothing(t *testing.T) {
	s := parallel(t)
	began := time.Now().Truncate(time.Millisecond)
	holder, dead, waiter := s.holderProcess("holder"), s.waiterProcess("dead"), s.waiterProcess("waiter")
	for _, p := range []*locktest.Process{dead, waiter} {
		p.Stop(syscall.SIGSTOP)
	}
	dead.Signal(syscall.SIGKILL)
	dead.Wait()
	before := snapshot(t, s.Folder())

	status, err := Inspect(background, s.options(envCI, "true"))
	require.NoError(t, err)
	require.Len(t, status.Waiters, 1)
	require.WithinRange(t, status.Waiters[0].Since, began, time.Now())
	require.Equal(t, Status{s.Path, s.recorded(), []Waiter{{waiter.PID, "waiter", s.Dir, status.Waiters[0].Since}}}, status)

	holder.Signal(syscall.SIGKILL)
	holder.Wait()
	require.Nil(t, s.status().Holder)
	require.Equal(t, before, snapshot(t, s.Folder()))

	status, err = Inspect(background, Options{Path: s.In("absent/lock")})
	require.NoError(t, err)
	require.Equal(t, Status{Path: s.In("absent/lock")}, status)
	require.NoDirExists(t, s.In("absent"))
}

// Builds that share a lock must agree on these names and bytes.
func TestTheFormatOfTheLine(t *testing.T) {
	s := parallel(t)
	hold, p := s.hold(), s.waiterProcess("a <b>")
	entries, err := os.ReadDir(s.Path + ".queue")
	require.NoError(t, err)
	require.Len(t, entries, 2)
	name := entries[0].Name()
	require.Regexp(t, fmt.Sprintf(`^\d{20}-%d-[0-9a-f-]{36}$`, p.PID), name)
	require.Equal(t, fs.ModeNamedPipe, entries[0].Type())
	require.Regexp(t, fmt.Sprintf(`^\{"pid":%d,"command":"a <b>","cwd":".*/work","waitingSinceMs":\d{13}\}$`, p.PID),
		s.Read(s.Path+".queue/"+name+".json"))

	require.NoError(t, hold.Release())
	p.Stdout.Await("held")
	require.True(t, strings.HasSuffix(name, s.recorded().ID))
}
