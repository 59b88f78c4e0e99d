//go:build unix

package e2e

import (
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// withOneSlotAndFour runs a test with each. slots gives a command its setting.
func withOneSlotAndFour(t *testing.T, test func(s sandbox, slots func(*exec.Cmd) *exec.Cmd), programs ...string) {
	for _, n := range []string{"1", "4"} {
		t.Run("slots "+n, func(t *testing.T) {
			test(parallel(t, programs...), func(cmd *exec.Cmd) *exec.Cmd {
				return locktest.With(cmd, "HEAVY_LOCK_SLOTS="+n, "HEAVY_LOCK_BUDGET=1000M")
			})
		})
	}
}

// dropping runs a command as Turborepo does: as a child, without the hold's variables. It is not
// done in Perl, since macOS hides the variables of Apple's own programs.
func dropping(args ...string) []string { return append([]string{"job", "drop"}, args...) }

func TestANestedRunThatLostItsVariablesJoins(t *testing.T) {
	withOneSlotAndFour(t, func(s sandbox, slots func(*exec.Cmd) *exec.Cmd) {
		inner := append([]string{"heavy-lock", "--no-wait", "--memory", "1M", "--"}, dropping("heavy-lock", "--", "sh", "-c",
			`grep -q "\"id\":\"$HEAVY_PROCESS_LOCK_ID\"" "$HEAVY_PROCESS_LOCK" && heavy-lock --status`)...)
		p := s.Start(slots(s.wrapped(dropping(inner...)...))).Exits(0)
		require.Empty(s.T, p.Stderr.String())
		require.Regexp(s.T, `COMMAND\nholder .*\n$`, p.Stdout.String(), "it is no second member")
		require.Len(s.T, s.entries(), 1)
		s.RequireClean()
	})
}

func TestARunThatLostItsVariablesJoinsAnotherImplementation(t *testing.T) {
	s := parallel(t, "literalpeer")
	s.Run("literalpeer", append([]string{"--"}, dropping("heavy-lock", "--no-wait", "--", "true")...)...)
}

// holderWithInheritedChild starts a holder that is the parent of a script without having started
// it, as when a shell replaces itself with its last command. The script runs once the lock is held.
func (s sandbox) holderWithInheritedChild(script string) *locktest.Process {
	p := s.holding(s.Command("sh", "-c", "(job wait:child; "+script+`) & exec heavy-lock -- "$@"`, "sh"))
	s.Write("childgo", "")
	return p
}

func TestWhoDoesNotJoinAnAncestor(t *testing.T) {
	t.Run("a child that its shell left to the holder", func(t *testing.T) {
		s := parallel(t)
		s.holderWithInheritedChild("heavy-lock --no-wait -- true; echo $? >code")
		require.Equal(t, 75, s.AwaitPID("code"))
	})
	t.Run("a caller with its own Getenv or Path", func(t *testing.T) {
		s := parallel(t, "magefile")
		p := s.wrap(dropping("magefile", "tryEachWay")...).Exits(0)
		require.Equal(t, "plain: true\nGetenv: false\nPath: false\n", p.Stdout.String())
	})
}

func TestALockedCommandInsideTheLibrarysDoIsToldWhatToUse(t *testing.T) {
	s := parallel(t, "mage")
	p := s.waiting(s.mage("lockedInsideLibraryDo"))
	p.Stderr.Await("use magehelpers.Do in place of heavylock.Do\n")
	require.Contains(t, p.Stderr.String(), "running `mage lockedInsideLibraryDo` in ")
	s.Write("go", "") // the hold was a parallel target's after all
	p.Exits(0)
	require.Equal(t, "ran\n", s.Read("log"))
}

func TestTheHoldersOwnCommandAndItsDescendantsAlwaysJoin(t *testing.T) {
	withOneSlotAndFour(t, func(s sandbox, slots func(*exec.Cmd) *exec.Cmd) {
		bare := []string{"env", "-i", "PATH=" + locktest.Bin() + ":/usr/bin:/bin", "HEAVY_PROCESS_LOCK=" + s.Path, "HEAVY_LOCK_HISTORY=off"}
		for _, inner := range [][]string{
			{"heavy-lock", "--no-wait", "--", "true"},
			{"sh", "-c", "heavy-lock --no-wait -- true; exit $?"},
			{"sh", "-c", "HEAVY_PROCESS_LOCK_ID=old heavy-lock --no-wait -- true; exit $?"},
		} {
			s.Start(slots(s.wrapped(slices.Concat(bare, inner)...))).Exits(0)
		}
	})
}

func TestARunWithOnlyTheIDTakesItsTurn(t *testing.T) {
	s := parallel(t)
	p := s.withTurnTaken("env -u HEAVY_LOCK_RUN heavy-lock -- job note:second; wait")
	s.awaitWaitingSteps(1)
	require.Empty(t, s.Read("log"))
	s.Write("firstgo", "")
	p.Exits(0)
	require.Equal(t, "second\n", s.Read("log"))
}

func TestARunWithOnlyTheIDDoesNotJoinAfterItsOuterRunHasLeft(t *testing.T) {
	s := parallel(t)
	s.holding(s.needing("900M")) // so that the hold, and its id, go on
	id := s.Start(s.needing("1M", "sh", "-c", `printf %s "$HEAVY_PROCESS_LOCK_ID"`)).Exits(0).Stdout.String()
	s.waiting(locktest.With(s.needing("900M", "true"), "HEAVY_PROCESS_LOCK_ID="+id))
}
