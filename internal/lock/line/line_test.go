//go:build unix

package line_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

var background = context.Background()

func TestFiftyWaitersAreServedInOrder(t *testing.T) {
	for name, poll := range map[string]func(*rig.Run){"by the bell alone": rig.NeverPolls, "while polling": func(r *rig.Run) { r.Pace.Poll = 50 * time.Millisecond }} {
		t.Run(name, func(t *testing.T) {
			s := rig.Parallel(t)
			hold := s.Hold()
			waiters := s.QueueMany(50, poll)
			require.NoError(t, hold.Release())
			rig.ServeInOrder(t, waiters...)
			s.RequireClean()
		})
	}
}

func TestANewcomerNeverJumpsAWaiter(t *testing.T) {
	s := rig.Parallel(t)
	pause, queued, resume := rig.PauseAt(t, "queued")
	hold := s.Hold()
	slow := s.StartWait("slow", pause)
	queued()
	require.NoError(t, hold.Release())
	require.Nil(t, s.Busy(background, s.Options()), "free, but another is ahead")
	newcomer := s.StartWait("newcomer", rig.Patient)
	locktest.Eventually(t, "it queues", func() bool { return s.Line() == "slow newcomer" })
	require.Empty(t, newcomer.Stderr.String(), "there is no holder to name")
	resume()
	rig.ServeInOrder(t, slow, newcomer)
}

func TestAJoinedRunNeverQueues(t *testing.T) {
	s := rig.Parallel(t)
	s.HolderProcess("outer")
	s.Queue("waiter")
	s.Acquire(background, s.Options(rig.EnvID, s.Recorded().ID))
	require.Equal(t, "waiter", s.Line())
}

// With no poll and no patience to run out, only the bell can serve these.
func TestThoseWhoLeaveOrStopDelayNobody(t *testing.T) {
	s := rig.Parallel(t)
	bellOnly := func(r *rig.Run) { rig.NeverPolls(r); rig.Patient(r) }
	hold := s.Hold()
	killed := s.WaiterProcess("killed")
	stopped := s.WaiterProcess("stopped")
	cancelled := s.Queue("cancelled")
	a := s.Queue("a", bellOnly)
	alsoStopped := s.WaiterProcess("also")
	b := s.Queue("b", bellOnly)
	killed.Signal(syscall.SIGKILL)
	killed.Wait()
	stopped.Stop(syscall.SIGSTOP)
	alsoStopped.Stop(syscall.SIGSTOP)
	cancelled.Cancel()
	require.Error(t, cancelled.Result())
	require.Equal(t, "stopped a also b", s.Line())

	require.NoError(t, hold.Release())
	rig.ServeInOrder(t, a, b)
	hold = s.Hold()
	last := s.Queue("last", bellOnly)
	stopped.Signal(syscall.SIGCONT)
	alsoStopped.Signal(syscall.SIGCONT)
	require.NoError(t, hold.Release())
	stopped.Finish()
	alsoStopped.Finish()
	last.Served()
	s.RequireClean()
}

func TestADeletedLineIsRebuiltInOrder(t *testing.T) {
	s := rig.Parallel(t)
	hold := s.Hold()
	waiters := s.QueueMany(5)
	require.NoError(t, os.Rename(s.Path+".queue", s.In("deleted")))
	locktest.Eventually(t, "all are back", func() bool { return s.Line() == "0 1 2 3 4" })
	require.NoError(t, hold.Release())
	rig.ServeInOrder(t, waiters...)
	s.RequireClean()
}

// Builds that share a lock must agree on these names and bytes.
func TestTheFormatOfTheLine(t *testing.T) {
	s := rig.Parallel(t)
	hold := s.Hold()
	p := s.WaiterProcess("a <b>")
	entries, err := os.ReadDir(s.Path + ".queue")
	require.NoError(t, err)
	require.Len(t, entries, 2)
	name := entries[0].Name()
	require.Regexp(t, fmt.Sprintf(`^\d{20}-%d-[0-9a-f-]{36}$`, p.PID), name)
	require.Equal(t, fs.ModeNamedPipe, entries[0].Type())
	require.Regexp(t, fmt.Sprintf(`^\{"pid":%d,"command":"a \\u003cb\\u003e","cwd":".*/work","waitingSinceMs":\d{13}(,"pidNamespace":\d+)?,"key":\d+,"needBytes":1048576,"needIsGiven":true,"inProgram":true,"whyAlone":1\}$`, p.PID),
		s.Read(s.Path+".queue/"+name+".json"))

	require.NoError(t, hold.Release())
	p.Stdout.Await("held")
	require.True(t, strings.HasSuffix(name, s.Recorded().ID))
}

// A run that is out of descriptors makes its pipe, and cannot open it.
func TestAHalfMadeTicketDoesNotKeepItsRunOutOfTheLine(t *testing.T) {
	s := rig.Parallel(t)
	require.NoError(t, os.Mkdir(s.Path+".queue", 0o777))
	require.NoError(t, syscall.Mkfifo(fmt.Sprintf("%s.queue/%020d-%d-id.new", s.Path, 1, os.Getpid()), 0o600))
	ticket := line.NewTicket(line.Of(s.Path), "id", record.Note{PID: os.Getpid()}, 1, false)
	defer ticket.Withdraw()
	require.False(t, ticket.Post())
	require.True(t, ticket.Post())
}

// A retry takes its place a moment before it posts a ticket. A small run must not slip in then.
func TestAReservationLastsFromOneTryToTheNext(t *testing.T) {
	s := rig.Parallel(t)
	places := line.Places(s.History())
	arrival := line.Arrival()
	ticket := line.NewTicket(line.Of(s.Path), record.NewID(), record.Note{}, arrival, false)
	later := line.NewTicket(line.Of(s.Path), record.NewID(), record.Note{}, arrival+1, false).Order()
	first := places.Keep("owner", ticket)
	first.Reserve(ticket)
	require.Empty(t, places.Away(line.Of(s.Path), later, []string{ticket.Order()}), "its ticket speaks for it")
	first.Leave()

	retry := places.Resume("owner")
	require.Len(t, places.Away(line.Of(s.Path), later, nil), 1)
	retry.Remove()
	require.Empty(t, places.Away(line.Of(s.Path), later, nil))
}
