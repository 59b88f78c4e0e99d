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

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// These tests show that this build and the last version exclude each other. They need the
// git history, so plain go test leaves them out: run mage compat.

// lastVersion is a commit, and also the name of its program.
const lastVersion = "24ed520"

var buildLastVersion = sync.OnceValue(func() error {
	const script = `set -e; source=$(mktemp -d); trap 'rm -rf "$source"' EXIT
	git -C .. -c safe.directory='*' archive "$1" | tar -x -C "$source"
	CGO_ENABLED=0 go -C "$source" build -o "$2/$1" ./cmd/heavy-lock`
	if out, err := exec.Command("sh", "-c", script, "sh", lastVersion, locktest.Bin()).CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build %s from the git history: %w\n%s", lastVersion, err, out)
	}
	return nil
})

func beside(t *testing.T) sandbox {
	s := parallel(t, "git", "tar")
	require.NoError(t, buildLastVersion())
	return s
}

// bothWays runs a test with each build in each part.
func bothWays(t *testing.T, test func(s sandbox, one, other string)) {
	t.Run("this build first", func(t *testing.T) { test(beside(t), "heavy-lock", lastVersion) })
	t.Run("the last version first", func(t *testing.T) { test(beside(t), lastVersion, "heavy-lock") })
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
	s := beside(t)
	// Each run finds the mark empty, or left by a run that then killed its holder.
	const work = `case $(cat mark) in in) echo X >>log;; esac; echo in >mark; echo . >>log; echo out >mark; [ $0 != 0 ] || kill -KILL $PPID`
	s.Write("mark", "")
	var loops []*locktest.Process
	for _, program := range []string{"heavy-lock", lastVersion, "heavy-lock", lastVersion, lastVersion} {
		loops = append(loops, s.Start(s.Command("sh", "-c", `for i in $(seq 40); do "$0" -- sh -c "$1" $((i % 10)); done; true`, program, work)))
	}
	for _, p := range loops {
		p.Exits(0)
	}
	require.Equal(t, strings.Repeat(".\n", 200), s.Read("log"))
}

func TestCompatEachTakesTheOthersSharedHoldForOneHolder(t *testing.T) {
	bothWays(t, func(s sandbox, one, other string) {
		member := func(program string, args ...string) *exec.Cmd {
			return sharing(s.Command(program, append([]string{"--memory", "1M", "--"}, args...)...))
		}
		first := s.holding(member(one))
		second := s.holding(member(one))
		waiter := s.waiting(member(other, "job", "note:other"))
		first.Finish()
		s.Start(sharing(s.Command(other, "--no-wait", "--memory", "1M", "--", "true"))).Exits(75)
		require.Empty(s.T, s.Read("log"))
		second.Finish()
		waiter.Exits(0)
		s.RequireClean()
	})
}
