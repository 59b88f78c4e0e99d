//go:build unix

package e2e

import (
	"fmt"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// These tests end a Go program while its locked command runs.

func TestMakeDeletesItsHalfWrittenTargetWhenMageDies(t *testing.T) {
	for name, line := range map[string]string{"directly": "exec make out", "in a nested run": "exec heavy-lock -- make out"} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t, "mage", "make")
			s.Write("Makefile", "out:\n\techo half >$@; echo $$$$ >recipe; exec sleep 600\n")
			s.Start(s.mage("sh", "Run", line))
			s.outlives("recipe")
			require.NoError(t, syscall.Kill(s.keeper(), syscall.SIGKILL)) // the record names the compiled magefile
			s.Run("heavy-lock", "--", "test", "!", "-e", "out")
		})
	}
}

// slowCleanup is a script that, after a signal, cleans up until cleango exists.
const slowCleanup = `cleanup() { trap - INT TERM; job wait:clean note:cleaned; exit 1; }
	trap cleanup INT TERM; echo $$ >script; while :; do sleep 0.05; done`

func TestTheLockIsKeptWhileADeadProgramsWorkCleansUp(t *testing.T) {
	for name, end := range map[string]func(p *locktest.Process){
		"Ctrl-C":              func(p *locktest.Process) { p.SignalGroup(syscall.SIGINT) },
		"TERM to the group":   func(p *locktest.Process) { p.SignalGroup(syscall.SIGTERM) },
		"KILL to the program": func(p *locktest.Process) { p.Signal(syscall.SIGKILL) },
	} {
		t.Run(name, func(t *testing.T) {
			withOneSlotAndFour(t, func(s sandbox, slots func(*exec.Cmd) *exec.Cmd) {
				s.Write("script.sh", slowCleanup)
				p := s.Start(slots(s.Command("job", "run:sh script.sh")))
				s.outlives("script")
				next := s.waiting(slots(s.wrapped("job", "note:next")))
				end(p)
				p.Wait()
				s.outlives("cleanpid")
				s.Start(slots(s.Command("heavy-lock", "--no-wait", "--first", "--", "true"))).Exits(75)
				s.Write("cleango", "")
				next.Exits(0)
				require.Equal(s.T, "cleaned\nnext\n", s.Read("log"), "the cleanup got no second signal, and ended first")
			})
		})
	}
}

func TestADeadMemberKeepsItsRoomUntilItsWorkIsKilled(t *testing.T) {
	s := parallel(t, "magefile")
	s.holding(s.needing("1M")) // so that the hold goes on
	p := s.Start(sharing(s.Command("magefile", "mageNeeding", "800", "wait")))
	work := s.outlives("pid") // which ignores TERM
	next := s.waiting(s.needing("800M", "sh", "-c", fmt.Sprintf("! ps -o stat= -p %d | grep -q '^[^Z]'", work)))
	p.Signal(syscall.SIGKILL)
	next.Exits(0)
	require.Equal(t, "SIGTERM\n", s.Read("log"))
}
