//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

func withSteps(n string, cmd *exec.Cmd) *exec.Cmd { return locktest.With(cmd, "HEAVY_LOCK_STEPS="+n) }

// pieceOfWork is a shell command that lasts until the file w${NAME}go exists.
const pieceOfWork = "job note:in wait:w$NAME note:out"

// mostAtOnce reads a log of "in" and "out".
func mostAtOnce(log string) (most int) {
	now := 0
	for _, event := range strings.Fields(log) {
		now += map[string]int{"in": 1, "out": -1}[event]
		most = max(most, now)
	}
	return most
}

// requireTakeTurns lets pieces of work, made with pieceOfWork, end one at a time. It
// requires that limit of them are at work whenever that many are left, and never more.
func (s sandbox) requireTakeTurns(p *locktest.Process, pieces, limit int) {
	s.T.Helper()
	for done := range pieces {
		var started []string
		locktest.Eventually(s.T, "every turn is used", func() bool {
			started, _ = filepath.Glob(s.In("w*pid"))
			return len(started) >= min(limit, pieces-done)
		})
		if done == 0 && pieces > limit {
			s.awaitWaitingSteps(1)
		}
		require.NoError(s.T, os.Rename(started[0], strings.TrimSuffix(started[0], "pid")+"go"))
	}
	p.Exits(0)
	require.Equal(s.T, limit, mostAtOnce(s.Read("log")))
	s.RequireClean()
}

// awaitWaitingSteps waits until at least n steps have a ticket.
func (s sandbox) awaitWaitingSteps(n int) {
	s.T.Helper()
	locktest.Eventually(s.T, fmt.Sprint(n, " steps wait"), func() bool {
		notes, _ := filepath.Glob(s.Path + ".steps/*/steps.queue/*.json")
		return len(notes) >= n
	})
}

// writeMatrix writes a Makefile and a Taskfile that each run a line for a, b and c at
// once. In the line, NAME stands for what the caller's NAME is, with that letter added.
func (s sandbox) writeMatrix(makeLine, taskLine string) {
	s.Write("Makefile", "all: a b c\na b c:\n\t@NAME=$(NAME)$@; export NAME; heavy-lock -- "+strings.ReplaceAll(makeLine, "$", "$$")+"\n")
	taskfile := "version: '3'\nincludes: {heavy: " + locktest.Root(s.T) + "/taskfile/Taskfile.yml}\ntasks:\n  matrix: {deps: [a, b, c]}\n" +
		"  ci: heavy-lock --steps 2 -- task matrix\n"
	for _, letter := range []string{"a", "b", "c"} {
		taskfile += "  " + letter + ": export NAME=${NAME}" + letter + "; heavy-lock -- " + taskLine + "\n"
	}
	s.Write("Taskfile.yml", taskfile)
}

func TestStepsTakeTurnsInEveryTool(t *testing.T) {
	for name, start := range map[string]func(s sandbox) *exec.Cmd{
		"Make":                                 func(s sandbox) *exec.Cmd { return s.Command("heavy-lock", "--steps", "2", "--", "make", "-j12") },
		"Make, sharing":                        func(s sandbox) *exec.Cmd { return sharing(withSteps("2", s.wrapped("make", "-j12"))) },
		"Task":                                 func(s sandbox) *exec.Cmd { return withSteps("2", s.Command("task", "heavy:run:matrix")) },
		"Mage":                                 func(s sandbox) *exec.Cmd { return withSteps("2", s.mage("matrix", "mg", "0")) },
		"Mage's option":                        func(s sandbox) *exec.Cmd { return withSteps("3", s.mage("matrix", "locked Deps", "2")) },
		"the library":                          func(s sandbox) *exec.Cmd { return s.mage("matrix", "library", "2") },
		"magehelpers.Run":                      func(s sandbox) *exec.Cmd { return s.mage("matrix", "Run", "2") },
		"Mage's option inside its hold":        func(s sandbox) *exec.Cmd { return s.mage("matrix", "inside a hold", "2") },
		"Mage's option raised inside its hold": func(s sandbox) *exec.Cmd { return s.mage("matrix", "raised inside a hold", "2") },
		"Mage's option inside heavy-lock":      func(s sandbox) *exec.Cmd { return s.wrapped("magefile", "id", "matrix", "mg", "2") },
		"the library inside heavy-lock":        func(s sandbox) *exec.Cmd { return s.wrapped("magefile", "matrix", "library", "2") },
		"Mage inside a flag that overrides the variable": func(s sandbox) *exec.Cmd {
			return withSteps("1", s.Command("heavy-lock", "--steps", "2", "--", "magefile", "matrix", "mg", "0"))
		},
		"Task inside heavy:run": func(s sandbox) *exec.Cmd { return s.Command("task", "heavy:run:ci") },
		"Make inside a hold": func(s sandbox) *exec.Cmd {
			return s.wrapped("env", "HEAVY_LOCK_STEPS=2", "heavy-lock", "--", "make", "-j12")
		},
		"a lower limit inside a shared hold": func(s sandbox) *exec.Cmd {
			return sharing(withSteps("3", s.wrapped("heavy-lock", "--steps", "2", "--", "make", "-j12")))
		},
		"the outer's rule": func(s sandbox) *exec.Cmd {
			return withSteps("2", s.wrapped("heavy-lock", "--steps", "3", "--", "make", "-j12"))
		},
		"lost variables": func(s sandbox) *exec.Cmd { return withSteps("2", s.wrapped(dropping("make", "-j12")...)) },
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t, "make", "task", "mage", "magefile")
			s.writeMatrix(pieceOfWork, pieceOfWork)
			s.requireTakeTurns(s.Start(start(s)), 3, 2)
		})
	}
}

func TestStepsTakeTurnsThreeDeep(t *testing.T) {
	for _, limit := range []int{1, 4} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			s := parallel(t, "make", "task", "magefile")
			s.writeMatrix("task matrix", "magefile matrix mg 0")
			s.requireTakeTurns(s.Start(withSteps(fmt.Sprint(limit), s.wrapped("make", "-j3"))), 27, limit)
		})
	}
}

func TestWithNoLimitAllStepsStartAtOnce(t *testing.T) {
	for name, flags := range map[string]string{"nothing set": "", "off": "--steps off"} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t, "make")
			s.writeMatrix(pieceOfWork, "")
			cmd := s.Command("heavy-lock", strings.Fields(flags+" -- make -j3")...)
			if flags != "" {
				withSteps("1", cmd)
			}
			s.requireTakeTurns(s.Start(cmd), 3, 3)
		})
	}
}

// withTurnTaken starts a hold with one turn, which a step has until firstgo exists.
// Then the script runs in it.
func (s sandbox) withTurnTaken(script string) *locktest.Process {
	const first = "heavy-lock -- job wait:first & until [ -s firstpid ]; do sleep 0.01; done; "
	p := s.Start(withSteps("1", s.wrapped("sh", "-c", first+script)))
	s.outlives("firstpid")
	return p
}

func TestWhoStartsWithoutATurn(t *testing.T) {
	s := parallel(t, "magefile")
	p := s.withTurnTaken(`set -e; heavy-lock --no-wait -- heavy-lock -- job note:a
		magefile form Do note:c; rm -r "$HEAVY_PROCESS_LOCK.steps"; heavy-lock -- job note:d; touch firstgo; wait`)
	require.Empty(t, p.Exits(0).Stderr.String())
	require.Equal(t, "a\nc\nd\n", s.Read("log"))
	s.RequireClean()
}

func TestASignalEndsAStepsWaitAndATimeoutDoesNot(t *testing.T) {
	s := parallel(t)
	p := s.withTurnTaken(`heavy-lock --timeout 1ms -- job note:patient & heavy-lock -- job note:ended & echo $! >ended; wait $!; echo $? >code; wait`)
	s.awaitWaitingSteps(2)
	require.Regexp(t, `\nin the holder, [12] of the steps waits? for a turn\n`, s.status())
	require.Empty(t, p.Stderr.String(), "a waiting step prints nothing")
	require.NoError(t, syscall.Kill(s.AwaitPID("ended"), syscall.SIGTERM))
	require.Equal(t, 143, s.AwaitPID("code"))
	s.Write("firstgo", "")
	p.Exits(0)
	require.Equal(t, "patient\n", s.Read("log"))
	s.RequireClean()
}

func TestCtrlCEndsTheWaitOfMagesSteps(t *testing.T) {
	s := parallel(t, "mage")
	p := s.Start(withSteps("1", s.mage("matrix", "mg", "0")))
	s.awaitWaitingSteps(2)
	locktest.Eventually(t, "one works", func() bool {
		started, _ := filepath.Glob(s.In("w*pid"))
		return len(started) == 1
	})
	p.SignalGroup(syscall.SIGINT)
	s.awaitLog("SIGINT")
	s.Run("touch", "wago", "wbgo", "wcgo")
	require.Equal(t, 2, strings.Count(p.Exits(1).Stderr.String(), "interrupted while waiting"))
	require.Equal(t, 1, strings.Count(s.Read("log"), "in\n"))
}

func TestAKilledStepFreesItsTurn(t *testing.T) {
	s := parallel(t)
	p := s.withTurnTaken("echo $! >step; heavy-lock -- job note:next")
	s.awaitWaitingSteps(1)
	require.NoError(t, syscall.Kill(s.AwaitPID("step"), syscall.SIGKILL))
	p.Exits(0)
	require.Equal(t, "next\n", s.Read("log"))
	s.RequireClean()
}

func TestAStepWhoseOuterRunLeavesBecomesAnOrdinaryRun(t *testing.T) {
	for name, step := range map[string]string{"heavy-lock": "heavy-lock -- job note:step", "Mage": "magefile form RunLocked note:step"} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t, "magefile")
			p := s.withTurnTaken("(" + step + "; echo $? >code) & read _; :")
			s.awaitWaitingSteps(1)
			next := s.waiting(s.wrapped("job", "wait:next", "note:next"))
			p.Finish()
			p.Stderr.Await("waiting for pid")
			s.Run("touch", "nextgo", "firstgo")
			next.Exits(0)
			require.Zero(t, s.AwaitPID("code"))
			require.Equal(t, "next\nstep\n", s.Read("log"))
			s.RequireClean()
		})
	}
}

func TestAKilledOuterRunsTurnsAreClearedAway(t *testing.T) {
	s := parallel(t)
	p := s.withTurnTaken("heavy-lock -- true")
	s.awaitWaitingSteps(1)
	p.Signal(syscall.SIGKILL)
	s.awaitEnd(s.AwaitPID("firstpid"))
	s.Run("heavy-lock", "--", "true")
	s.RequireClean()
}

// pipeline has two steps of which each needs the other.
const pipeline = "mkfifo pipe; heavy-lock -- sh -c 'echo through >pipe' & heavy-lock -- cat pipe; wait"

func TestStepsThatNeedEachOtherClearWithIdle(t *testing.T) {
	s := parallel(t)
	p := s.Start(idling(withSteps("1", s.wrapped("sh", "-c", pipeline)))).Exits(0)
	require.Equal(t, "through\n", p.Stdout.String())
	require.Contains(t, p.Stderr.String(), gaveWay)
	s.RequireClean()
}

func TestAdviceOfFewerStepsWorks(t *testing.T) {
	const hog = "job alloc:90 wait"
	t.Run("Make", func(t *testing.T) {
		s := parallel(t, "make")
		s.writeMatrix(hog, "")
		run := func(flags string) *exec.Cmd {
			return guarded(s.Command("heavy-lock", strings.Fields(flags+" -- make -j3")...))
		}
		s.requireGreen(run(s.advised(run(""), `it had [23] steps at work, so run it with (--steps 1)\n`)), 90)
	})
	t.Run("Mage", func(t *testing.T) {
		s := parallel(t, "mage")
		run := func(steps string) *exec.Cmd {
			return locktest.With(guarded(withSteps("off", s.mage("matrix", "mg", steps))), "WORK="+hog)
		}
		first := s.Start(run("0"))
		locktest.Eventually(t, "the guard acts", func() bool {
			turns, _ := filepath.Glob(s.In("ended*"))
			return len(turns) > 0
		})
		s.Write("go", "")
		require.Contains(t, first.Exits(137).Stderr.String(), " steps at work, so run it with magehelpers.Configure(heavylock.Options{Steps: 1})")
		require.NoError(t, os.Remove(s.In("go")))
		s.requireGreen(run("1"), 90)
	})
}
