//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

type entry struct {
	Command, Cwd                    string
	StartedAtMs, WaitedMs, HeldMs   int64
	PeakBytes, ExitCode             *int64
	CPUMs                           *int64
	OutOfMemory, Signalled, GaveWay bool
}

func (s sandbox) entries() (all []entry) {
	s.T.Helper()
	lines := json.NewDecoder(strings.NewReader(s.Run("heavy-lock", "--history", "--json").Stdout.String()))
	for lines.DisallowUnknownFields(); lines.More(); {
		var e entry
		require.NoError(s.T, lines.Decode(&e))
		all = append(all, e)
	}
	return all
}

func (s sandbox) lastPeakMiB() int64 {
	all := s.entries()
	return *all[len(all)-1].PeakBytes >> 20
}

// remember gives a command of the working folder a success in the history, which used
// next to no processor time.
func (s sandbox) remember(command string, held time.Duration, peak int64) {
	require.NoError(s.T, history.Store(s.History()).Add(history.Entry{
		Subject: history.Identify(command, s.Dir), StartedAt: time.Now().Add(-24 * time.Hour), Held: held, Peak: peak, CPU: time.Millisecond, ExitCode: new(int),
	}))
}

// holderCommand is what sandbox.holder runs.
const holderCommand = "sh -c echo held; exec cat"

func TestEachHoldLeavesOneEntryAndAJoinedRunNone(t *testing.T) {
	s := parallel(t)
	began := time.Now()
	holder := s.holder()
	waiter := s.waiting(s.wrapped("heavy-lock", "--", "sh", "-c", "exit 7"))
	s.Start(s.Command("heavy-lock", "--timeout", "20ms", "--", "true")).Exits(75)
	holder.Finish()
	waiter.Exits(7)
	s.wrap("no-such-program").Exits(127)
	s.Start(locktest.With(s.wrapped("true"), "CI=true")).Exits(0)
	s.Start(locktest.With(s.wrapped("true"), "HEAVY_LOCK_HISTORY=off")).Exits(0)

	all := s.entries()
	var got []string
	for _, e := range all {
		got = append(got, fmt.Sprint(e.Command, ": ", *e.ExitCode))
		require.Equal(t, s.Dir, e.Cwd)
		require.WithinRange(t, time.UnixMilli(e.StartedAtMs), began.Truncate(time.Millisecond), time.Now())
	}
	require.Equal(t, []string{holderCommand + ": 0", "heavy-lock -- sh -c exit 7: 7", "no-such-program: 127"}, got)
	require.GreaterOrEqual(t, all[0].HeldMs, int64(20))
	require.GreaterOrEqual(t, all[1].WaitedMs, int64(20))
	for path, mode := range map[string]fs.FileMode{s.History(): 0o700, s.History() + "/holds.jsonl": 0o600} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.Equal(t, mode, info.Mode().Perm())
	}
}

// Each job's own runtime adds a little, and more under the race detector.
func TestThePeakIsThatOfTheWholeTree(t *testing.T) {
	t.Run("three at once", func(t *testing.T) {
		s := parallel(t)
		// No event tells of a sample, so the three stay longer until one is taken.
		for stay := 200 * time.Millisecond; ; stay *= 2 {
			require.Less(t, stay, locktest.Patience)
			s.Run("rm", "-f", "apid", "bpid", "cpid", "ago", "bgo", "cgo")
			p := s.wrap("bash", "-c", "job alloc:150 wait:a & job alloc:150 wait:b & job alloc:150 wait:c & wait")
			s.AwaitPID("cpid")
			s.AwaitPID("apid")
			s.AwaitPID("bpid")
			time.Sleep(stay)
			s.Run("touch", "ago", "bgo", "cgo")
			p.Exits(0)
			if s.lastPeakMiB() >= 450 {
				break
			}
		}
		require.Less(t, s.lastPeakMiB(), int64(560))
	})
	for name, script := range map[string]string{
		"three in turn":           "job alloc:150; job alloc:150; job alloc:150",
		"a spike between samples": "sleep 1; job alloc:150 free; :",
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
			s.wrap("sh", "-c", script).Exits(0)
			require.InDelta(t, 175, s.lastPeakMiB(), 25)
		})
	}
}

func TestAWaiterIsToldItsPlaceAndItsWait(t *testing.T) {
	s := parallel(t)
	s.remember(holderCommand, 10*time.Minute, 800<<20)
	s.remember("echo known", time.Hour, 2<<30)
	s.holder()
	for _, step := range [][2]string{
		{"known", `next in line; expected to start in about (10|[7-9])m \d+s`},
		{"newcomer", `1 ahead in line; expected to start in about (70|6[7-9])m \d+s`},
		{"last", `2 ahead in line; expected to start in at least (70|6[7-9])m \d+s`},
	} {
		p := s.waiting(s.wrapped("echo", step[0]))
		p.Stderr.Await(" in line")
		require.Regexp(t, "^heavy-process lock: waiting for .*\nheavy-lock: "+step[1]+"\n$", p.Stderr.String())
	}
	require.Regexp(t, `^heavy-lock: not waiting: the lock is held by .*; 3 ahead in line; expected to start in at least \d\dm \d+s; the command did not run\n$`,
		s.Start(s.Command("heavy-lock", "--no-wait", "--", "true")).Exits(75).Stderr.String())

	require.Regexp(t, `\nholder .* ends in about \d+m \d+s +\d+ MiB +1000 MiB .*\n1 .* starts in about .* 2.5 GiB .*\n2 .*\n3 .* starts in at least .*\n$`,
		s.Run("heavy-lock", "--status").Stdout.String())
	var status struct {
		Running []struct{ StartedAtMs, ExpectedEndMs, MemoryBytes, NeedBytes int64 }
		Waiters []struct{ ExpectedStartMs, NeedBytes *int64 }
	}
	require.NoError(t, json.Unmarshal([]byte(s.Run("heavy-lock", "--status", "--json").Stdout.String()), &status))
	holder := status.Running[0]
	require.Equal(t, []int64{holder.StartedAtMs + 600_000, 1000 << 20}, []int64{holder.ExpectedEndMs, holder.NeedBytes})
	require.Positive(t, holder.MemoryBytes)
	require.Equal(t, holder.ExpectedEndMs+3600_000, *status.Waiters[1].ExpectedStartMs)
	require.Nil(t, status.Waiters[1].NeedBytes)
	require.Nil(t, status.Waiters[2].ExpectedStartMs)
}

func TestAHolderFarPastItsTimeMayBeHung(t *testing.T) {
	s := parallel(t)
	s.Write(s.Path, locktest.Record(t, "peer", s.Sleeper().PID, "pnpm test", time.Now().Add(-5*time.Minute)))
	require.NotContains(t, s.Run("heavy-lock", "--status").Stdout.String(), "hung")
	repo := s
	repo.Dir = "/repo"
	repo.remember("pnpm test", 40*time.Second, 0)
	const warning = `the holder usually takes 40s and has run for \d+m \d+s; it may be hung\n$`
	require.Regexp(t, warning, s.Run("heavy-lock", "--status").Stdout.String())
	p := s.waiting(s.wrapped("true"))
	p.Stderr.Await("hung")
	require.Regexp(t, "\nheavy-lock: "+warning, p.Stderr.String())
}

func TestAFreshWorktreeHasAnEstimateAtOnce(t *testing.T) {
	s := parallel(t, "git")
	s.Write("main/sub/file", "")
	s.Start(locktest.With(s.Command("sh", "-ec", `cd main; git init -q; git add .
		git -c user.name=test -c user.email=test@example.com commit -qm test
		git worktree add -q ../fresh; git clone -q . ../another`), "GIT_CONFIG_GLOBAL=/dev/null")).Exits(0)
	in := func(folder string) *exec.Cmd {
		cmd := s.wrapped("env", "TOP="+s.In(strings.TrimSuffix(folder, "/sub")))
		cmd.Dir = s.In(folder)
		return cmd
	}
	s.holding(in("main/sub")).Finish()
	for folder, known := range map[string]bool{"fresh/sub": true, "fresh": false, "another/sub": false} {
		holder := s.holding(in(folder))
		said := s.Start(s.Command("heavy-lock", "--no-wait", "--", "true")).Exits(75).Stderr.String()
		require.Equal(t, known, strings.Contains(said, "expected to start in about"), "%s: %s", folder, said)
		holder.Finish()
	}
}

func TestFirstGoesAheadAndIsNotInherited(t *testing.T) {
	s := parallel(t, "mage")
	const note = `echo "$0${HEAVY_LOCK_FIRST:+ inherited it}" >>log`
	holder := s.holder()
	waiters := []*locktest.Process{
		s.waiting(s.wrapped("sh", "-c", note, "plain")),
		s.waiting(s.Command("heavy-lock", "--first", "--", "sh", "-c", note, "flag")),
		s.waiting(locktest.With(s.wrapped("sh", "-c", note, "variable"), "HEAVY_LOCK_FIRST=1")),
		s.waiting(locktest.With(s.mage("sh", "Run", "(echo mage; printenv HEAVY_LOCK_FIRST) | grep . >>log"), "HEAVY_LOCK_FIRST=1")),
	}
	require.Empty(t, s.Read("log"))
	holder.Finish()
	for _, p := range waiters {
		p.Exits(0)
	}
	require.Equal(t, "flag\nvariable\nmage\nplain\n", s.Read("log"))
}

func TestAMageHoldIsKnownByTheCommandLine(t *testing.T) {
	s := parallel(t, "mage")
	s.Start(locktest.With(s.mage("sh", "Run", "job alloc:100 free; exit $CODE"), "CODE=3")).Exits(3)
	require.GreaterOrEqual(t, s.lastPeakMiB(), int64(100))
	s.Start(s.mage("failsInDo")).Exits(7)
	s.Start(s.mage("form", "Deps", "alloc:100,free")).Exits(0)
	require.GreaterOrEqual(t, s.lastPeakMiB(), int64(100))
	s.Start(s.mage("smallAndBig")).Exits(1)
	require.GreaterOrEqual(t, s.lastPeakMiB(), int64(100))
	var got []string
	for _, e := range s.entries() {
		got = append(got, fmt.Sprint(e.Command, ": ", *e.ExitCode))
	}
	require.Equal(t, []string{
		"mage sh Run job alloc:100 free; exit $CODE: 3", "mage failsInDo: 7", "mage form Deps alloc:100,free: 0",
		"mage smallAndBig: 1", // though the command that began the hold succeeded
	}, got)
}

func TestALightHoldDoesNotVouchForTheNextOfItsMageProcess(t *testing.T) {
	s := parallel(t, "mage")
	s.Start(sharing(s.mage("form", "RunLocked", "note:light", "form", "RunLocked", "wait")))
	s.AwaitPID("pid")
	require.Regexp(t, `\nholder .* 750 MiB `, s.status())
}

func TestAnUnknownOutcomeTeachesNoNeed(t *testing.T) {
	s := parallel(t, "mage")
	s.Start(s.mage("form", "Hold", "no-such-step")).Exits(1)
	require.Nil(t, s.entries()[0].ExitCode)
	s.holder()
	s.waiting(sharing(s.mage("form", "Hold", "no-such-step")))
	require.Regexp(t, `\n1 .* 750 MiB `, s.status())
}

func TestAHistoryThatCannotBeMadeIsNamed(t *testing.T) {
	s := parallel(t)
	require.NoError(t, os.Mkdir(s.In("home"), 0o555))
	p := s.Start(locktest.With(locktest.Unprivileged(s.Command("heavy-lock", "--history")), "HEAVY_LOCK_HISTORY=", "HOME="+s.In("home")))
	require.Contains(t, p.Exits(0).Stderr.String(), s.In("home/.local/state/heavy-lock")+": permission denied")
}

func TestAHistoryThatCannotBeUsedFailsNoRun(t *testing.T) {
	for cause, spoil := range map[string]func(sandbox){
		"permission denied":  func(s sandbox) { require.NoError(s.T, os.Mkdir(s.History(), 0o555)) },
		"not a directory":    func(s sandbox) { s.Write(s.History(), "data") },
		"not a regular file": func(s sandbox) { s.Run("sh", "-c", `mkdir "$0" && mkfifo "$0/holds.jsonl"`, s.History()) },
	} {
		t.Run(cause, func(t *testing.T) {
			s := parallel(t)
			spoil(s)
			require.Empty(t, s.Start(s.asUser("true")).Exits(0).Stderr.String())
			p := s.Start(locktest.Unprivileged(s.Command("heavy-lock", "--history")))
			p.Wait()
			require.Contains(t, p.Stderr.String(), cause)
		})
	}
}

func TestSudoLeavesTheHistoryToItsUser(t *testing.T) {
	s := parallel(t)
	s.Start(locktest.Unprivileged(s.Command("mkdir", "home"))).Exits(0)
	home := []string{"HEAVY_LOCK_HISTORY=", "HOME=" + s.In("home")}
	s.holding(locktest.With(s.asSudo(), home...)).Finish()
	s.Start(locktest.With(s.asUser("true"), home...)).Exits(0)
	require.Equal(t, 2, strings.Count(s.Read("home/.local/state/heavy-lock/holds.jsonl"), `"command"`))
}

func TestEachHoldOfAMageProcessIsKnownByItsNumber(t *testing.T) {
	s := parallel(t, "mage")
	s.remember("mage lightThenHeavy", time.Second, 8<<20) // as another worktree's first holdleaves it
	p := s.Start(sharing(s.mage("lightThenHeavy")))
	s.AwaitPID("pid")
	require.Regexp(t, `\nholder .* 750 MiB `, s.status())
	s.Write("go", "")
	p.Exits(0)
	summary := s.Run("heavy-lock", "--history", "--summary").Stdout.String()
	require.Regexp(t, `\n2 .* mage lightThenHeavy\n`, summary)
	require.Regexp(t, `\n1 .* 1\d\d MiB .* mage lightThenHeavy \(hold 2\)\n`, summary)
}

func TestARunThatWasSignalledIsNoSuccessWhateverItsExitCode(t *testing.T) {
	s := parallel(t)
	polite := func() *exec.Cmd { return sharing(s.wrapped("sh", "-c", `trap 'exit 0' TERM; echo held; read _`)) }
	p := s.Start(polite())
	p.Stdout.Await("held")
	p.Signal(syscall.SIGTERM)
	p.Exits(0)
	require.True(t, s.entries()[0].Signalled)
	require.Contains(t, s.Run("heavy-lock", "--history", "--summary").Stdout.String(), "total: 1 run, 0 failed, 1 cut short, ")
	s.holding(s.needing("900M"))
	s.waiting(polite()).Stderr.Await("the first in line needs 750 MiB") // as any command that has not run before
}

func TestTheSummaryShowsThePresentAndWhatNeverSucceeded(t *testing.T) {
	s := parallel(t)
	s.wrap("false").Exits(1)
	s.holder()
	s.waiting(s.wrapped("true"))
	s.waiting(s.wrapped("true"))
	summary := s.Run("heavy-lock", "--history", "--summary").Stdout.String()
	require.Regexp(t, "\n`"+holderCommand+"` in .*: 1 running now\n", summary)
	require.Regexp(t, "\n`true` in .*: 2 waiting now\n", summary)
	require.Regexp(t, "\n`false` in .*: it has never succeeded", summary)
	require.Equal(t, holderCommand, s.summary()[0].Command)
	require.Positive(t, s.summary()[0].OthersWaitedMs, "the waits that go on count")
}
