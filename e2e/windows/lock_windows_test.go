package windows

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
	"github.com/heavylock/heavy-lock/taskfile"
)

func TestTheLineIsServedInOrderAndShown(t *testing.T) {
	s := parallel(t)
	holder := s.holder()
	require.Regexp(t, fmt.Sprintf(`^\{"id":"[0-9a-f-]{36}","pid":%d,"processStartedAt":"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{7}Z","command":"job wait",`, holder.PID), s.Read(s.Path))
	var waiters []*locktest.Process
	for _, line := range []string{"-- job note:b", "-- job note:killed", "-- job note:c", "--first -- job note:a"} {
		waiters = append(waiters, s.waiting(s.locked(line)))
	}
	waiters[1].Signal(syscall.SIGKILL)
	waiters[1].Wait()
	require.Regexp(t, `: held\n.*\nholder .* MiB .*job wait\n1 .*note:a\n2 .*note:b\n3 .*note:c\n$`, s.Start(s.locked("--status")).Exits(0).Stdout.String())
	require.Contains(t, s.Start(s.locked("--timeout 0.1 -- job note:late")).Exits(75).Stderr.String(), "3 ahead in line")
	waiters[1] = s.waiting(s.locked("-- job note:killed")) // a retry keeps its place

	s.Write("go", "")
	for _, p := range append(waiters, holder) {
		p.Exits(0)
	}
	require.Equal(t, "a\nb\nkilled\nc\n", s.Read("log"))
	s.requireClean()
}

// With no poll, only the bell and the watch on the holder can serve these.
func TestNoWaiterNeedsAPoll(t *testing.T) {
	s := parallel(t)
	holder := s.holder()
	waiters := s.QueueMany(10, rig.NeverPolls)
	holder.Signal(syscall.SIGKILL)
	rig.ServeInOrder(t, waiters...)
	s.requireClean()
}

func TestNestedRunsJoinALiveHoldOnly(t *testing.T) {
	s := parallel(t)
	s.Start(s.locked("-- heavy-lock --no-wait -- job note:nested")).Exits(0)
	holder := s.holder()
	id := s.Recorded().ID
	holder.Signal(syscall.SIGKILL)
	holder.Wait()
	s.Acquire(context.Background(), s.Options(rig.EnvID, id))
	require.Equal(t, os.Getpid(), s.Recorded().PID)
}

func TestARunKilledAtAnyStepIsClearedAway(t *testing.T) {
	for _, step := range []string{"opened the gate", "entered the gate", "drafted", "judged stale", "renamed", "linked", "unlinked"} {
		for _, env := range [][]string{nil, rig.ShareEnv} {
			t.Run(fmt.Sprint(step, env), func(t *testing.T) {
				s := parallel(t)
				s.Write(s.Path, "{}")
				s.KilledAt(step, env...)
				s.StartWait("next").Served()
				s.requireClean()
			})
		}
	}
}

func TestNoTwoAreEverInsideUnderKills(t *testing.T) {
	for _, mixed := range []bool{false, true} {
		t.Run(fmt.Sprint("sharing: ", mixed), func(t *testing.T) {
			s := parallel(t)
			random := rand.New(rand.NewPCG(1, 2))
			processes := make([]*locktest.Process, 4)
			var tally rig.Tally
			for began := time.Now(); tally.Holds[rig.Alone]+tally.Holds[rig.Sharing] < 300 || tally.Killed < 10; time.Sleep(50 * time.Millisecond) {
				require.Less(t, time.Since(began), 4*locktest.Patience, "stuck at %+v", tally)
				for i, p := range processes {
					if p == nil || p.Exited() {
						if p != nil {
							require.Empty(t, p.Stderr.String())
						}
						processes[i] = s.Start(s.Role("contend", fmt.Sprint(random.Uint64()), "true", fmt.Sprint(mixed)))
					}
				}
				if random.IntN(10) == 0 {
					processes[random.IntN(len(processes))].Signal(syscall.SIGKILL)
				}
				tally = rig.Count(s.Read("witness"))
			}
			require.Zero(t, tally.Overlaps)
			t.Logf("%+v", tally)
		})
	}
}

func TestHistoryAndSharing(t *testing.T) {
	s := parallel(t)
	big := s.holding("", s.locked("-- job alloc wait exit:3"))
	locktest.Eventually(t, "its memory shows", func() bool {
		return regexp.MustCompile(`holder .* \d{3} MiB`).MatchString(s.Start(s.locked("--status")).Exits(0).Stdout.String())
	})
	s.Write("go", "")
	big.Exits(3)
	require.Regexp(t, `^\{"command":"job alloc wait exit:3",.*"peakBytes":\d+,"exitCode":3,"cpuMs":\d+\}\n$`, s.Start(s.locked("--history --json")).Exits(0).Stdout.String())

	sharing := func(line string) *exec.Cmd {
		return locktest.With(s.locked(line), "HEAVY_LOCK_SLOTS=4", "HEAVY_LOCK_BUDGET=1000M")
	}
	a := s.holding("a", sharing("--memory 400M -- job wait:a"))
	b := s.holding("b", sharing("--memory 400M -- job wait:b"))
	c := s.waiting(sharing("--memory 400M -- heavy-lock --no-wait -- job wait:c"))
	c.Stderr.Await("800 MiB of the budget of 1000 MiB is taken")
	alone := s.waiting(s.locked("-- job note:alone"))
	a.Signal(syscall.SIGKILL)
	s.AwaitPID("cpid")
	s.Write("bgo", "")
	b.Exits(0)
	s.Busy(context.Background(), s.Options())
	require.Empty(t, s.Read("log"))
	s.Write("cgo", "")
	c.Exits(0)
	alone.Exits(0)
	s.requireClean()
}

func TestMageTaskTheCommandAndTheLibraryExcludeEachOther(t *testing.T) {
	s := parallel(t, "magefile", "task")
	s.Write("heavy-lock.yml", taskfile.YAML)
	s.Write("Taskfile.yml", `version: '3'
includes: {heavy: ./heavy-lock.yml}
env: {WHO: root}
tasks:
  ci: {env: {WHO: ta}, cmds: ['job note:${WHO}{{.V}} wait:task', heavy-lock --no-wait -- job]}
`)
	library := s.Hold()
	builds := map[string]*locktest.Process{
		"locked": s.waiting(s.Command("magefile", "form", "RunLocked", "note:locked,wait:locked")),
		"deps":   s.waiting(s.Command("magefile", "form", "Deps", "note:deps,wait:deps")),
		"task":   s.waiting(s.Command("task", "heavy:run:ci", "V=sk")),
		"plain":  s.waiting(s.locked("-- job note:plain wait:plain")),
	}
	require.Empty(t, s.Read("log"))
	require.NoError(t, library.Release())
	var want string
	for _, name := range []string{"locked", "deps", "task", "plain"} {
		s.AwaitPID(name + "pid")
		s.Busy(context.Background(), s.Options())
		want += name + "\n"
		require.Equal(t, want, s.Read("log"))
		s.Write(name+"go", "")
		builds[name].Exits(0)
	}
	s.requireClean()
}
