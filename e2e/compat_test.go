//go:build unix && compat

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/text"
)

// These tests run released builds beside this one. They need the git history,
// so plain go test leaves them out: run mage compat.

// The commit of each format version, which is also the name of its program.
const (
	version1 = "fa4ee14" // the record, the gate and the line
	version2 = "2411393" // adds shared holds, the history, kept places and shim folders
	version3 = "6216b8f" // adds the settings file, the guard's keys, and waits that gave up
)

var releases = map[string]func() error{version1: builder(version1), version2: builder(version2), version3: builder(version3)}

func builder(commit string) func() error {
	const script = `set -e; source=$(mktemp -d); trap 'rm -rf "$source"' EXIT
	git -C .. -c safe.directory='*' archive "$1" | tar -x -C "$source"
	CGO_ENABLED=0 go -C "$source" build -o "$2/$1" ./cmd/heavy-lock`
	return sync.OnceValue(func() error {
		if out, err := exec.Command("sh", "-c", script, "sh", commit, locktest.Bin()).CombinedOutput(); err != nil {
			return fmt.Errorf("cannot build %s from the git history: %w\n%s", commit, err, out)
		}
		return nil
	})
}

func beside(t *testing.T, release string) sandbox {
	s := parallel(t, "git", "tar")
	require.NoError(t, releases[release]())
	return s
}

// bothWays runs a test beside each release, with each build in each part.
func bothWays(t *testing.T, test func(s sandbox, one, other string)) {
	for release := range releases {
		bothWaysBeside(t, release, test)
	}
}

// bothWaysSharing is bothWays for the releases that have shared holds, the history and shims.
func bothWaysSharing(t *testing.T, test func(s sandbox, one, other string)) {
	bothWaysBeside(t, version2, test)
	bothWaysBeside(t, version3, test)
}

func bothWaysBeside(t *testing.T, release string, test func(s sandbox, one, other string)) {
	t.Run("this build, then "+release, func(t *testing.T) { test(beside(t, release), "heavy-lock", release) })
	t.Run(release+", then this build", func(t *testing.T) { test(beside(t, release), release, "heavy-lock") })
}

func TestCompatALineOfBothBuildsIsServedInOrder(t *testing.T) {
	bothWays(t, func(s sandbox, one, other string) {
		holder := s.holding(s.Command(one, "--"))
		var waiters []*locktest.Process
		for i, program := range []string{other, one, other, other, one} {
			waiters = append(waiters, s.waiting(s.Command(program, "--", "job", fmt.Sprint("note:", i))))
		}
		for _, program := range []string{one, other} {
			require.Regexp(s.T, `(?s)holder +\d+ .*exec cat\n1 .*note:0\n2 .*note:1\n3 .*note:2\n4 .*note:3\n5 .*note:4\n`,
				s.Run(program, "--status").Stdout.String())
		}
		holder.Finish()
		for _, p := range waiters {
			p.Exits(0)
		}
		require.Equal(s.T, "0\n1\n2\n3\n4\n", s.Read("log"))
		s.RequireClean()
	})
}

func TestCompatKilledRunsAreClearedAway(t *testing.T) {
	bothWays(t, func(s sandbox, one, other string) {
		holder := s.holding(s.Command(one, "--"))
		killed := s.waiting(s.Command(one, "--", "job", "note:killed"))
		next := s.waiting(s.Command(other, "--", "job", "note:next"))
		for _, p := range []*locktest.Process{killed, holder} {
			p.Signal(syscall.SIGKILL)
			p.Wait()
		}
		next.Exits(0)
		require.Equal(s.T, "next\n", s.Read("log"))
		s.RequireClean()
	})
}

func TestCompatTheGateExcludesAndNestedRunsJoin(t *testing.T) {
	bothWays(t, func(s sandbox, one, other string) {
		s.Run(one, "--", other, "--no-wait", "--", "true")
		holder := s.holding(s.Command(one, "--"))
		require.NoError(s.T, os.Remove(s.Path))
		require.Contains(s.T, s.Start(s.Command(other, "--no-wait", "--", "true")).Exits(75).Stderr.String(), fmt.Sprint("pid ", holder.PID))
		holder.Finish()
		s.RequireClean()
	})
}

func TestCompatBothBuildsUnderKillsNeverOverlap(t *testing.T) {
	s := beside(t, version1)
	require.NoError(t, releases[version2]())
	require.NoError(t, releases[version3]())
	// Each run finds the mark empty, or left by a run that then killed its holder.
	const work = `case $(cat mark) in in) echo X >>log;; esac; echo in >mark; echo . >>log; echo out >mark; [ $0 != 0 ] || kill -KILL $PPID`
	s.Write("mark", "")
	var loops []*locktest.Process
	for _, program := range []string{"heavy-lock", version1, "heavy-lock", version2, version3} {
		loops = append(loops, s.Start(s.Command("sh", "-c", `for i in $(seq 40); do "$0" -- sh -c "$1" $((i % 10)); done; true`, program, work)))
	}
	for _, p := range loops {
		p.Exits(0)
	}
	require.Equal(t, strings.Repeat(".\n", 200), s.Read("log"))
}

func TestCompatFirstPassesReleasedWaiters(t *testing.T) {
	bothWaysBeside(t, version1, func(s sandbox, one, _ string) {
		s.remember(holderCommand, time.Hour, 0)
		s.remember("job note:old", time.Hour, 0)
		holder := s.holding(s.Command(one, "--"))
		old := s.waiting(s.Command(version1, "--", "job", "note:old"))
		last := s.waiting(s.wrapped("job", "note:last"))
		last.Stderr.Await("1 ahead in line; expected to start in about")
		first := s.waiting(s.Command("heavy-lock", "--first", "--", "job", "note:first"))
		holder.Finish()
		for _, p := range []*locktest.Process{first, old, last} {
			p.Exits(0)
		}
		require.Equal(s.T, "first\nold\nlast\n", s.Read("log"))
		s.RequireClean()
	})
}

func TestCompatASharedHoldIsOneHolder(t *testing.T) { beside(t, version1).seesOneHolder(version1) }

func TestCompatBothBuildsShareOneHold(t *testing.T) {
	bothWaysSharing(t, func(s sandbox, one, other string) {
		member := func(program string, args ...string) *exec.Cmd {
			return sharing(s.Command(program, append([]string{"--memory", "400M", "--"}, args...)...))
		}
		first := s.holding(member(one))
		second := s.holding(member(other))
		third := s.waiting(member(one, "job", "wait"))
		third.Stderr.Await("800 MiB of the budget of 1000 MiB is taken")
		alone := s.waiting(s.Command(other, "--", "job", "note:alone"))
		for _, program := range []string{one, other} {
			require.Regexp(s.T, `\nholder .* 400 MiB .*\nholder .* 400 MiB .*\n1 .*job wait\n2 .*note:alone\n`, s.Run(program, "--status").Stdout.String())
		}
		first.Signal(syscall.SIGKILL)
		s.AwaitPID("pid")
		second.Finish()
		require.Empty(s.T, s.Read("log"))
		s.Write("go", "")
		third.Exits(0)
		alone.Exits(0)
		s.RequireClean()
	})
}

func TestCompatBothBuildsKeepOneHistory(t *testing.T) {
	bothWaysSharing(t, func(s sandbox, one, other string) {
		s.Run(one, "--", "job", "alloc:100")
		s.Start(s.Command(other, "--", "sh", "-c", "exit 7")).Exits(7)
		s.holding(s.needing("990M"))
		s.Start(s.Command(one, "--timeout", "0.1", "--", "true")).Exits(75)
		written := s.Run(one, "--history", "--json").Stdout.String()
		require.Equal(s.T, 2, strings.Count(written, "\n"))
		require.Equal(s.T, written, s.Run(other, "--history", "--json").Stdout.String())

		peak := *s.entries()[0].PeakBytes
		waiter := s.waiting(sharing(s.Command(other, "--", "job", "alloc:100")))
		waiter.Stderr.Await("the first in line needs " + text.Size(peak+peak/4) + ",")
	})
}

func TestCompatARetryTakesThePlaceThatTheOtherBuildKept(t *testing.T) {
	bothWaysSharing(t, func(s sandbox, one, other string) {
		holder := s.holding(s.needing("1M"))
		try := s.waiting(s.Command(one, "--", "job", "note:retry"))
		try.Signal(syscall.SIGTERM)
		try.Wait()
		later := s.waiting(s.wrapped("job", "note:later"))
		retry := s.waiting(s.Command(other, "--", "job", "note:retry"))
		holder.Finish()
		retry.Exits(0)
		later.Exits(0)
		require.Equal(s.T, "retry\nlater\n", s.Read("log"))
	})
}

func TestCompatARefreshKeepsAReleasedFoldersRules(t *testing.T) {
	for _, release := range []string{version2, version3} {
		t.Run(release, func(t *testing.T) {
			s := beside(t, release)
			rules := func() [][]string {
				var manifest struct{ Rules [][]string }
				require.NoError(t, json.Unmarshal([]byte(s.Read("shims/.heavy-lock-shims.json")), &manifest))
				return manifest.Rules
			}
			s.Run(release, "--shim", "shims", "job note:a", "npm run test*", "npx tsc", "go test")
			before := rules()
			require.Contains(t, s.Run("heavy-lock", "--shim", "shims").Stdout.String(), "\n  job note:a\n")
			require.Equal(t, before, rules()[:len(before)])
			require.True(t, s.Read("shims/job") == s.Read(locktest.Bin()+"/heavy-lock"), "the shim is this build now")
			s.Run(s.In("shims/job"), "note:a")
			require.Len(t, s.entries(), 1)

			require.Contains(t, rules(), []string{"make", "<targets>"})
			s.Run(release, "--shim", "shims", "job note:b") // which reads the new rules without complaint
		})
	}
}

func TestCompatTheNewKeysOnlyGetAWarning(t *testing.T) {
	s := beside(t, version3)
	s.Write(settingsFile, "slots = 4\nidle = '30s'\nsteps = 4\n")
	said := s.Start(s.named(s.Command(version3, "--", "job", "note:ran"))).Exits(0).Stderr.String()
	require.Regexp(t, `^heavy-lock: .* has keys that this build does not know: idle, steps\n$`, said)
	require.Equal(t, "ran\n", s.Read("log"))
}

func TestCompatAReleasedRunPassesAStepsAddressOn(t *testing.T) {
	s := beside(t, version3)
	locktest.Need(t, "make")
	s.writeMatrix(pieceOfWork, "")
	s.requireTakeTurns(s.Start(withSteps("2", s.wrapped(version3, "--", "make", "-j3"))), 3, 2)
}

func TestCompatACommandGivesWayToAReleasedWaiter(t *testing.T) {
	for release := range releases {
		t.Run(release, func(t *testing.T) {
			s := beside(t, release)
			watcher := s.holding(idling(s.wrapped()))
			s.Run(release, "--", "true")
			watcher.Finish()
			s.RequireClean()
		})
	}
}

func TestCompatTheGuardGoesByTheOtherBuildsFigures(t *testing.T) {
	bothWaysBeside(t, version3, func(s sandbox, one, other string) {
		member := func(program, need string, steps ...string) *locktest.Process {
			return s.Start(guarded(sharing(s.Command(program, append([]string{"--memory", need, "--", "job"}, steps...)...))))
		}
		within := member(one, "200M", "alloc:150", "wait")
		s.awaitUse(150)
		member(other, "10M", "alloc:150", "wait:never").Exits(137)
		s.Write("go", "")
		within.Exits(0)
		require.Equal(s.T, s.Run(one, "--history", "--json").Stdout.String(), s.Run(other, "--history", "--json").Stdout.String())
	})
}

func TestCompatEachBuildTakesOverTheOthersShims(t *testing.T) {
	bothWaysSharing(t, func(s sandbox, one, other string) {
		locks := func(step string) bool {
			before := len(s.entries())
			s.Start(locktest.With(s.Command(s.In("shims/job"), step), "PATH="+s.In("shims")+":"+locktest.Bin())).Exits(0)
			return len(s.entries()) > before
		}
		s.Run(one, "--shim", "shims", "job note:a")
		require.True(s.T, locks("note:a"))
		require.False(s.T, locks("note:b"))
		s.Run(other, "--shim", "shims", "job note:b")
		require.True(s.T, locks("note:b"))
		require.True(s.T, s.Read("shims/job") == s.Read(locktest.Bin()+"/"+other), "the shim is the other build's now")
	})
}
