//go:build unix && compat

package e2e

import (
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
)

// These tests run released builds beside this one. They need the git history,
// so plain go test leaves them out: run mage compat.

// released is the commit of the first release, and the name of its program.
const released = "fa4ee14"

var buildReleased = sync.OnceValue(func() error {
	const script = `set -e; source=$(mktemp -d); trap 'rm -rf "$source"' EXIT
		git -C .. -c safe.directory='*' archive "$1" | tar -x -C "$source"
		CGO_ENABLED=0 go -C "$source" build -o "$2/$1" ./cmd/heavy-lock`
	if out, err := exec.Command("sh", "-c", script, "sh", released, locktest.Bin()).CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build %s from the git history: %w\n%s", released, err, out)
	}
	return nil
})

func besideReleased(t *testing.T) sandbox {
	s := parallel(t, "git", "tar")
	require.NoError(t, buildReleased())
	return s
}

// bothWays runs a test with each build in each part.
func bothWays(t *testing.T, test func(s sandbox, one, other string)) {
	for _, pair := range [][2]string{{"heavy-lock", released}, {released, "heavy-lock"}} {
		t.Run(pair[0]+" first", func(t *testing.T) { test(besideReleased(t), pair[0], pair[1]) })
	}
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
		killed, next := s.waiting(s.Command(one, "--", "job", "note:killed")), s.waiting(s.Command(other, "--", "job", "note:next"))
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
	s := besideReleased(t)
	// Each run finds the mark empty, or left by a run that then killed its holder.
	const work = `case $(cat mark) in in) echo X >>log;; esac; echo in >mark; echo . >>log; echo out >mark; [ $0 != 0 ] || kill -KILL $PPID`
	s.Write("mark", "")
	var loops []*locktest.Process
	for _, program := range []string{"heavy-lock", released, "heavy-lock", released} {
		loops = append(loops, s.Start(s.Command("sh", "-c", `for i in $(seq 40); do "$0" -- sh -c "$1" $((i % 10)); done; true`, program, work)))
	}
	for _, p := range loops {
		p.Exits(0)
	}
	require.Equal(t, strings.Repeat(".\n", 160), s.Read("log"))
}

func TestCompatFirstPassesReleasedWaiters(t *testing.T) {
	bothWays(t, func(s sandbox, one, _ string) {
		s.remember(holderCommand, time.Hour, 0)
		s.remember("job note:old", time.Hour, 0)
		holder := s.holding(s.Command(one, "--"))
		old := s.waiting(s.Command(released, "--", "job", "note:old"))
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

func TestCompatASharedHoldIsOneHolder(t *testing.T) { besideReleased(t).seesOneHolder(released) }
