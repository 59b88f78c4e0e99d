//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/text"
)

// sharing gives cmd four slots, and a budget of 1000 MiB.
func sharing(cmd *exec.Cmd) *exec.Cmd {
	return locktest.With(cmd, "HEAVY_LOCK_SLOTS=4", "HEAVY_LOCK_BUDGET=1000M")
}

func (s sandbox) needing(size string, args ...string) *exec.Cmd {
	return sharing(s.Command("heavy-lock", append([]string{"--memory", size, "--"}, args...)...))
}

func TestLightWorkRunsBesideAStrangerButAnotherStrangerWaits(t *testing.T) {
	s := parallel(t)
	s.remember("echo light", time.Second, 80<<20)
	s.holding(sharing(s.wrapped()))
	require.Empty(t, s.Start(sharing(s.wrapped("echo", "light"))).Exits(0).Stderr.String())
	const why = "the first in line needs 750 MiB, and 750 MiB of the budget of 1000 MiB is taken\n"
	s.waiting(sharing(s.wrapped("echo", "newcomer"))).Stderr.Await("\nheavy-lock: next in line; " + why)
	// It leaves the first in line its slot and its memory.
	s.holding(s.needing("200M"))
	require.Regexp(t, `\nholder .* 750 MiB .*\nholder .* 200 MiB .*\n1 .* 750 MiB .*newcomer\nthe first in line needs 750 MiB, and 950 MiB of`,
		s.Run("heavy-lock", "--status").Stdout.String())
}

func TestANeedIsLearned(t *testing.T) {
	s := parallel(t)
	s.wrap("job", "alloc:100").Exits(0)
	s.holding(s.needing("900M"))
	p := s.waiting(sharing(s.wrapped("job", "alloc:100")))
	peak := *s.entries()[0].PeakBytes
	p.Stderr.Await("the first in line needs " + text.Size(peak+peak/4) + ",")
}

func TestAMemberCountsForWhatItUses(t *testing.T) {
	s := parallel(t)
	s.Start(s.needing("1M", "job", "alloc:200", "wait"))
	s.AwaitPID("pid")
	locktest.Eventually(t, "its use is seen", func() bool {
		return regexp.MustCompile(`holder .* 2\d\d MiB +1 MiB`).MatchString(s.Run("heavy-lock", "--status").Stdout.String())
	})
	s.Start(sharing(s.Command("heavy-lock", "--no-wait", "--memory", "810M", "--", "true"))).Exits(75)
	s.Start(sharing(s.Command("heavy-lock", "--no-wait", "--memory", "500M", "--", "true"))).Exits(0)
}

func TestAloneExcludesAll(t *testing.T) {
	s := parallel(t)
	member := s.holding(s.needing("1M"))
	alone := s.waiting(sharing(s.Command("heavy-lock", "--alone", "--", "heavy-lock", "--alone", "--", "job", "wait")))
	alone.Stderr.Await("the first in line must run alone")
	late := s.waiting(s.needing("1M", "job", "note:late"))
	member.Finish()
	s.AwaitPID("pid")
	require.Contains(t, s.Run("heavy-lock", "--status").Stdout.String(), "\nthe holder runs alone\n")
	require.Empty(t, s.Read("log"))
	s.Write("go", "")
	alone.Exits(0)
	late.Exits(0)

	require.Contains(t, s.Start(s.needing("1M", "heavy-lock", "--alone", "--", "true")).Exits(2).Stderr.String(), "on the outer run")
	require.Contains(t, s.Start(s.needing("1M", "env", "-u", "HEAVY_PROCESS_LOCK_ID", "heavy-lock", "--alone", "--no-wait", "--", "true")).Exits(2).Stderr.String(),
		"on the outer run")
	s.RequireClean()
}

// seesOneHolder has another program wait out a shared hold whose members come,
// go and are killed, and join it from inside.
func (s sandbox) seesOneHolder(other string) {
	members := []*locktest.Process{s.holding(s.needing("1M")), s.holding(s.needing("1M"))}
	last := s.Start(s.needing("1M", "sh", "-c", `echo held; cat; "$0" -- job note:nested; job note:last`, other))
	last.Stdout.Await("held")
	outsider := s.waiting(s.Command(other, "--", "job", "note:outsider"))
	identity, _, _ := strings.Cut(s.Read(s.Path), `"command"`)

	members[0].Signal(syscall.SIGKILL)
	members[1].Finish()
	locktest.Eventually(s.T, "the record has the last member", func() bool { return strings.Contains(s.Read(s.Path), "note:last") })
	require.Contains(s.T, s.Read(s.Path), identity)
	s.waiting(s.Command(other, "--", "true")).Signal(syscall.SIGTERM)
	require.Empty(s.T, last.Finish().Stderr.String())
	require.Equal(s.T, 1, strings.Count(outsider.Exits(0).Stderr.String(), "waiting for"))
	require.Equal(s.T, "nested\nlast\noutsider\n", s.Read("log"))

	// With every member killed, the hold is over.
	member := s.holding(s.needing("1M"))
	outsider = s.waiting(s.Command(other, "--", "true"))
	keeper := s.keeper()
	member.Signal(syscall.SIGKILL)
	s.awaitEnd(keeper)
	if locktest.Ps(s.T, "stat", keeper) != "" {
		s.wrap("true").Exits(0) // pid 1 may never collect it, and to the peer a zombie is live
	}
	outsider.Exits(0)
}

func TestToThePeerASharedHoldIsOneHolder(t *testing.T) {
	parallel(t, "literalpeer").seesOneHolder("literalpeer")
}

func TestTheKeeperHasNoneOfAMembersStreams(t *testing.T) {
	s := parallel(t)
	// The pipeline ends only when every copy of the pipe is closed.
	p := s.Start(sharing(s.Command("sh", "-c", "heavy-lock --memory 1M -- job wait 2>&1 7>&1 | cat")))
	s.AwaitPID("pid")
	s.holding(s.needing("1M"))
	s.Write("go", "")
	p.Exits(0)
}

func TestMageTaskAndMakeShare(t *testing.T) {
	s := parallel(t, "mage", "task", "make")
	s.Write("Makefile", "all:\n\theavy-lock -- job wait:make\n")
	s.Write("Taskfile.yml", "version: '3'\ntasks:\n  all: heavy-lock -- job wait:task\n")
	var builds []*locktest.Process
	for name, cmd := range map[string]*exec.Cmd{"make": s.Command("make"), "task": s.Command("task", "all"), "mage": s.mage("form", "RunLocked", "wait:mage")} {
		s.remember("job wait:"+name, time.Minute, 100<<20)
		s.remember("mage form RunLocked wait:"+name, time.Minute, 100<<20)
		builds = append(builds, s.Start(sharing(cmd)))
		s.AwaitPID(name + "pid")
	}
	require.Equal(t, 3, strings.Count(s.Run("heavy-lock", "--status").Stdout.String(), "\nholder "))
	s.Run("touch", "makego", "taskgo", "magego")
	for _, p := range builds {
		p.Exits(0)
	}
	s.RequireClean()
}

func TestPassersTogetherLeaveTheFirstItsRoom(t *testing.T) {
	s := parallel(t)
	eight := func(cmd *exec.Cmd) *exec.Cmd { return locktest.With(cmd, "HEAVY_LOCK_SLOTS=8") }
	s.remember(holderCommand, time.Hour, 0)
	holder := s.holding(eight(s.needing("500M")))
	first := s.waiting(eight(s.needing("800M", "true")))
	s.holding(eight(s.needing("100M", "env")))
	s.holding(eight(s.needing("100M", "env")))
	s.Start(eight(sharing(s.Command("heavy-lock", "--no-wait", "--memory", "100M", "--", "env")))).Exits(75)
	holder.Finish()
	first.Exits(0)
}

func TestAKeptPlaceHoldsBackPassersButLeavesNoMachineIdle(t *testing.T) {
	for name, end := range map[string]syscall.Signal{"TERM": syscall.SIGTERM, "KILL": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
			passer := func() *locktest.Process {
				return s.Start(sharing(s.Command("heavy-lock", "--no-wait", "--memory", "1M", "--", "true")))
			}
			member := s.holding(s.needing("1M"))
			try := s.waiting(sharing(s.Command("heavy-lock", "--alone", "--", "job", "note:alone")))
			try.Signal(end)
			try.Wait()
			require.Contains(t, passer().Exits(75).Stderr.String(), "whose place is kept for its retry")
			member.Finish()
			s.holding(s.needing("1M"))
			passer().Exits(75)

			old := time.Now().Add(-31 * time.Second)
			for _, place := range s.places() {
				require.NoError(t, os.Chtimes(place, old, old))
			}
			passer().Exits(0)
		})
	}
}

func TestStoppedWaitersKeepNobodyOutOfASharedHold(t *testing.T) {
	s := parallel(t)
	s.holding(s.needing("500M"))
	for range 33 {
		s.waiting(s.needing("900M", "true")).Stop(syscall.SIGSTOP)
	}
	s.Start(sharing(s.Command("heavy-lock", "--no-wait", "--memory", "10M", "--", "true"))).Exits(0)
}

func TestAWaiterNamesEachOldestMemberByItsOwnPid(t *testing.T) {
	s := parallel(t)
	members := []*locktest.Process{s.holding(s.needing("1M")), s.holding(s.needing("1M"))}
	waiter := s.waiting(s.wrapped("true"))
	for _, member := range members {
		named := fmt.Sprintf("pid %d running `%s`", member.PID, holderCommand)
		waiter.Stderr.Await(named)
		require.Contains(t, s.Start(s.Command("heavy-lock", "--no-wait", "--", "true")).Exits(75).Stderr.String(), named)
		member.Signal(syscall.SIGTERM)
	}
	waiter.Exits(0)
}

func (s sandbox) keeper() int { return record.Decode([]byte(s.Read(s.Path))).PID }

func TestOnlyKILLEndsAKeeper(t *testing.T) {
	s := parallel(t, "literalpeer")
	member := s.holding(s.needing("1M"))
	member.Stop(syscall.SIGSTOP)
	keeper := s.keeper()
	for _, sig := range append([]syscall.Signal{syscall.SIGPIPE, syscall.SIGTSTP}, forwarded...) {
		require.NoError(t, syscall.Kill(keeper, sig))
	}
	peer := s.waiting(s.Command("literalpeer", "--", "true"))
	require.False(t, locktest.Ended(t, keeper))
	member.Signal(syscall.SIGCONT)
	member.Finish()
	peer.Exits(0)
}

func TestAStoppedKeeperStillEndsWithItsLastMember(t *testing.T) {
	s := parallel(t)
	member := s.holding(s.needing("1M"))
	keeper := s.keeper()
	require.NoError(t, syscall.Kill(keeper, syscall.SIGSTOP))
	s.awaitStopped(keeper, false)
	if locktest.HasLinuxExtras { // where the kernel resumes it, even if no member can
		member.Stop(syscall.SIGSTOP)
		require.NoError(t, syscall.Kill(keeper, syscall.SIGSTOP))
		s.awaitStopped(keeper, true)
	}
	member.Signal(syscall.SIGKILL)
	s.awaitEnd(keeper)
}

func TestAFailureToEnterIsExplained(t *testing.T) {
	s := parallel(t)
	member := s.holding(s.needing("1M"))
	member.Stop(syscall.SIGSTOP)
	s.Run("sh", "-c", `rm "$0" && mkdir "$0"`, s.Path+".share/mutex")
	waiter := s.waiting(s.needing("1M", "true"))
	waiter.Stderr.Await("heavy-lock: cannot enter the shared hold, so waiting for it to end: " + s.Path + ".share/mutex is a folder")
}
