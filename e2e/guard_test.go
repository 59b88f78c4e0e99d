//go:build unix

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// These tests run short of a budget. The folder machine has those that run short of memory.

// guarded turns the guard on, with a budget of 250 MiB.
func guarded(cmd *exec.Cmd) *exec.Cmd {
	return locktest.With(cmd, "HEAVY_LOCK_GUARD=1", "HEAVY_LOCK_BUDGET=250M")
}

const ended = "the guard ended the command for lack of memory: it used at least "

// job ignores TERM, so each of these takes a KILL.
func TestTheGuardEndsACommandOnEveryWayIn(t *testing.T) {
	steps := []string{"wait:start", "alloc:300", "wait"}
	for name, way := range map[string]func(s sandbox) *exec.Cmd{
		"the command": func(s sandbox) *exec.Cmd { return s.wrapped(append([]string{"job"}, steps...)...) },
		"a nested run": func(s sandbox) *exec.Cmd {
			return s.wrapped(append([]string{"heavy-lock", "--", "job"}, steps...)...)
		},
		"a shim": func(s sandbox) *exec.Cmd {
			s.Run("heavy-lock", "--shim", "shims", "job")
			return s.Command(s.In("shims/job"), steps...)
		},
		"Mage": func(s sandbox) *exec.Cmd { return s.mage("form", "RunLocked", strings.Join(steps, ",")) },
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t, "mage")
			p := s.Start(guarded(way(s)))
			pid := s.outlives("startpid")
			s.Write("startgo", "")
			said := p.Exits(137).Stderr.String()
			require.Equal(t, 1, strings.Count(said, ended), said)
			require.Contains(t, said, "the budget of 250 MiB was used up; if it needs that much, ")
			require.True(t, locktest.Ended(t, pid))
			entry := s.entries()[0]
			require.True(t, entry.OutOfMemory)
			require.EqualValues(t, 137, *entry.ExitCode)
			s.RequireClean()
		})
	}
}

func TestTheGuardEndsAWorkerInItsOwnSessionButNoDaemon(t *testing.T) {
	s := parallel(t)
	p := s.Start(guarded(s.wrapped("sh", "-c", "(job setsid wait:daemon &); job setsid wait:worker alloc:300 wait & wait")))
	daemon := s.outlives("daemonpid")
	worker := s.outlives("workerpid")
	s.Write("workergo", "")
	p.Exits(137)
	require.True(t, locktest.Ended(t, worker))
	require.False(t, locktest.Ended(t, daemon))
}

func TestTheGuardLetsACommandCleanUp(t *testing.T) {
	s := parallel(t, "perl")
	s.Start(guarded(s.wrapped("perl", "-e", `$SIG{TERM} = sub { mkdir "cleaned"; exit 0 };
		vec($first, 240 << 20, 8) = 1; vec($more, 12 << 20, 8) = 1; sleep 600`))).Exits(137)
	require.DirExists(t, s.In("cleaned"))
}

func TestOfTwoMembersThatOutgrowTheBudgetOneGoesAndItsRetryWaits(t *testing.T) {
	s := parallel(t)
	member := func(name string) *exec.Cmd {
		return guarded(sharing(s.wrapped("job", "wait:start"+name, "alloc:150", "wait:"+name)))
	}
	members := map[string]*locktest.Process{}
	for _, name := range []string{"a", "b"} {
		s.remember(strings.Join(member(name).Args[2:], " "), 1, 40<<20)
		members[name] = s.Start(member(name))
		s.AwaitPID("start" + name + "pid")
	}
	s.Run("touch", "startago", "startbgo")
	locktest.Eventually(t, "one ends", func() bool { return members["a"].Exited() || members["b"].Exited() })
	gone := "a"
	spared := "b"
	if members["b"].Exited() {
		gone = "b"
		spared = "a"
	}
	require.Contains(t, members[gone].Exits(137).Stderr.String(), "was allowed 50 MiB, and the budget of 250 MiB was used up; run it again")

	retry := s.waiting(member(gone))
	s.Run("touch", "ago", "bgo")
	require.Empty(t, members[spared].Exits(0).Stderr.String())
	retry.Exits(0)
}

func TestWhatTheGuardSpares(t *testing.T) {
	for name, start := range map[string]func(s sandbox) *exec.Cmd{
		"a run with the guard unset": func(s sandbox) *exec.Cmd {
			return locktest.With(guarded(s.needing("1M")), "HEAVY_LOCK_GUARD=")
		},
		"a run with the guard off": func(s sandbox) *exec.Cmd {
			return locktest.With(guarded(s.needing("1M")), "HEAVY_LOCK_GUARD=0")
		},
		"a run whose user gave it a need above the budget": func(s sandbox) *exec.Cmd { return guarded(s.needing("500M")) },
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
			cmd := start(s)
			cmd.Args = append(cmd.Args, "job", "alloc:300", "wait:first", "alloc:20", "wait")
			p := s.Start(cmd)
			// A second sample shows that the first led to nothing.
			s.awaitUse(300)
			s.Write("firstgo", "")
			s.awaitUse(320)
			s.Write("go", "")
			require.Empty(t, p.Exits(0).Stderr.String())
		})
	}
}

func TestAMemberWithinItsNeedDoesNotPayForAnUnguardedOne(t *testing.T) {
	s := parallel(t)
	modest := s.Start(guarded(s.needing("200M", "job", "wait:first", "alloc:60", "wait:second", "alloc:60", "wait")))
	s.AwaitPID("firstpid")
	s.Start(s.needing("1M", "job", "alloc:300", "wait"))
	s.awaitUse(300)
	s.Write("firstgo", "")
	s.awaitUse(360)
	s.Write("secondgo", "")
	s.awaitUse(420)
	s.Write("go", "")
	modest.Exits(0)
}

func TestTheGuardLeavesAMageProcessItselfAlone(t *testing.T) {
	s := parallel(t, "mage")
	p := s.Start(guarded(s.mage("survivesTheGuard"))).Exits(0)
	require.Equal(t, "out of memory: true, exit code 137\n", p.Stdout.String())
	require.Equal(t, "ran on\n", s.Read("log"))
}

func TestWaitersRunTogetherOnceTheirNewCommandProvesLight(t *testing.T) {
	s := parallel(t)
	run := func(name string) *exec.Cmd {
		return locktest.With(sharing(s.wrapped("sh", "-c", "job wait:$NAME")), "NAME="+name)
	}
	first := s.Start(run("first"))
	s.AwaitPID("firstpid")
	var rest []*locktest.Process
	for i := range 3 {
		rest = append(rest, s.waiting(run(fmt.Sprint("next", i))))
	}
	s.Write("firstgo", "")
	first.Exits(0)
	locktest.Eventually(t, "all three run", func() bool {
		running, _ := filepath.Glob(s.In("next?pid"))
		return len(running) == 3
	})
	for _, p := range rest {
		p.Signal(syscall.SIGKILL)
	}
}

func TestAMemberALittleOverDoesNotPayForAnUnguardedOneFarOver(t *testing.T) {
	s := parallel(t)
	s.Start(s.needing("10M", "job", "alloc:170", "wait"))
	s.awaitUse(170)
	// With 20 MiB too many between them, its own 50 would explain the shortage.
	modest := s.Start(guarded(s.needing("40M", "job", "alloc:95", "wait:first", "alloc:15", "wait")))
	s.awaitUse(265)
	s.Write("firstgo", "")
	s.awaitUse(280)
	s.Write("go", "")
	modest.Exits(0)
}

func TestAStoppedMembersLastFigureCondemnsNobodyForEver(t *testing.T) {
	s := parallel(t)
	silent := s.Start(guarded(s.needing("200M", "job", "alloc:150", "wait:silent")))
	s.awaitUse(150)
	other := s.Start(guarded(s.needing("10M", "job", "wait:first", "alloc:150", "wait:second", "alloc:20", "wait")))
	s.AwaitPID("firstpid")
	silent.Stop(syscall.SIGSTOP)
	expired := time.Now().Add(5 * time.Second) // as its note says, at the latest
	s.Write("silentgo", "")
	time.Sleep(time.Until(expired))
	s.Write("firstgo", "")
	s.awaitUse(150 + 150)
	s.Write("secondgo", "")
	s.awaitUse(150 + 170)
	s.Write("go", "")
	other.Exits(0)
}

func TestTheChildrenOfAStoppedFirstProcessAreGuarded(t *testing.T) {
	s := parallel(t)
	p := s.Start(guarded(s.wrapped("sh", "-c", "echo $$ >first; job wait:start alloc:300 wait & wait")))
	s.outlives("startpid")
	first := s.AwaitPID("first")
	require.NoError(t, syscall.Kill(first, syscall.SIGSTOP))
	s.awaitStopped(first, true)
	s.Write("startgo", "")
	require.Contains(t, p.Exits(137).Stderr.String(), ended)
}

func TestInMageTheGuardEndsOnlyWhatTakesTheMemory(t *testing.T) {
	start := func(t *testing.T, form string) (sandbox, *locktest.Process) {
		s := parallel(t, "mage")
		p := s.Start(guarded(sharing(s.mage("lightBesideHog", form))))
		s.outlives("lightpid")
		s.outlives("startpid")
		s.Write("startgo", "")
		return s, p
	}
	t.Run("a plain command beside a locked one is outside the hold", func(t *testing.T) {
		s, p := start(t, "plain")
		s.AwaitPID("hogpid")
		s.Write("lightgo", "")
		s.awaitUse(20)
		s.Run("touch", "hoggo", "latergo")
		require.Equal(t, "light: <nil>\nhog: <nil>\n", p.Exits(0).Stdout.String())
	})
	for _, form := range []string{"plain under Deps", "locked"} {
		t.Run(form, func(t *testing.T) {
			s, p := start(t, form)
			s.awaitEnd(s.AwaitPID("startpid"))
			s.Run("touch", "lightgo", "latergo")
			said := p.Exits(0).Stdout.String() + p.Stderr.String()
			require.Regexp(t, `^light: <nil>\nhog: .*"job wait:start`, said)
			require.Equal(t, 1, strings.Count(said, ended), said)
			require.True(t, s.entries()[0].OutOfMemory)
		})
	}
}

func TestAHoldWhoseProgramIsTheHogEndsNothing(t *testing.T) {
	s := parallel(t, "mage")
	p := s.Start(guarded(sharing(s.mage("programIsTheHog"))))
	s.awaitUse(300)
	s.Write("firstgo", "")
	s.awaitUse(320)
	notes, _ := filepath.Glob(s.Path + ".share/*.member")
	require.NotContains(t, s.Read(notes[0]), "guardedAtMs", "so nobody defers to it")
	s.Write("go", "")
	require.Empty(t, p.Exits(0).Stderr.String())
}

func TestTheTerminalIsRestoredAfterASignal(t *testing.T) {
	for name, line := range map[string]string{
		"KILL":      `heavy-lock -- sh -c 'stty raw -echo; kill -KILL $$'`,
		"the guard": `HEAVY_LOCK_GUARD=1 HEAVY_LOCK_BUDGET=50M heavy-lock -- sh -c 'stty raw -echo; exec job alloc:100 wait'`,
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
			term := s.shell()
			term.enter("stty -a >before; " + line + "; stty -a >after")
			term.prompt()
			require.NotEmpty(t, s.Read("before"))
			// macOS sets PENDIN whenever a terminal goes back to reading lines.
			modes := func(file string) []string {
				return slices.DeleteFunc(strings.Fields(s.Read(file)), func(mode string) bool { return strings.HasSuffix(mode, "pendin") })
			}
			require.Equal(t, modes("before"), modes("after"))
		})
	}
}

func TestTheGuardFindsAnOrphanWithNoVariablesUnderAStep(t *testing.T) {
	s := parallel(t)
	hog := "(env -i PWD=\"$PWD\" " + locktest.Bin() + "/job wait:start alloc:300 wait &) | cat"
	p := s.Start(guarded(withSteps("2", s.wrapped("heavy-lock", "--", "sh", "-c", hog))))
	pid := s.outlives("startpid")
	s.Write("startgo", "")
	require.Contains(t, p.Exits(137).Stderr.String(), ended)
	s.awaitEnd(pid)
}
