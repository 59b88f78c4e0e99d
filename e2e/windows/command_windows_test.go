package windows

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/system/proc"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

// wrappers are the ways to run job under the lock, with steps split at commas.
var wrappers = map[string]func(s sandbox, steps string) *exec.Cmd{
	"heavy-lock": func(s sandbox, steps string) *exec.Cmd {
		return s.locked("-- job " + strings.ReplaceAll(steps, ",", " "))
	},
	"sh.RunLocked": func(s sandbox, steps string) *exec.Cmd { return s.Command("magefile", "form", "RunLocked", steps) },
	"Deps":         func(s sandbox, steps string) *exec.Cmd { return s.Command("magefile", "form", "Deps", steps) },
}

func TestAKilledHoldersTreeEndsButADaemonOutlivesANormalExit(t *testing.T) {
	for name, wrap := range wrappers {
		t.Run(name, func(t *testing.T) {
			s := parallel(t, "magefile")
			s.Start(wrap(s, "spawn:daemon")).Exits(0)
			daemon := s.AwaitPID("daemonpid")

			holder := s.holding("child", wrap(s, "spawn:grandchild,wait:child"))
			s.AwaitPID("grandchildpid")
			next := s.Queue("next", rig.NeverPolls)
			holder.Signal(syscall.SIGKILL)
			next.Served()
			s.awaitEnd("child")
			s.awaitEnd("grandchild")

			require.False(t, proc.Gone(daemon))
			s.Write("daemongo", "")
			s.awaitEnd("daemon")
		})
	}
}

func TestExitCodesPassWhole(t *testing.T) {
	s := parallel(t)
	for _, code := range []int64{0, 7, 256, 0xC0000005} {
		require.EqualValues(t, code, s.Start(s.locked(fmt.Sprint("-- job exit:", code))).Wait())
	}
	s.Start(s.locked("-- no-such-program")).Exits(127)
}

func TestABatchFilesArgumentsStayTextOrAreRefused(t *testing.T) {
	s := parallel(t)
	path := "PATH=" + s.In("my tools") + ";" + locktest.Bin()
	for _, name := range []string{"npm.cmd", "old.bat"} {
		s.Write("my tools/"+name, "@job print %*\r\n")
		run := func(args ...string) *locktest.Process {
			return s.Start(locktest.With(s.Command("heavy-lock", append([]string{"--", name[:3]}, args...)...), path))
		}
		args := []string{"plain", "x&echo", "a b", "", "a|b", "<in>", "^", "!OS!", "(a,b;c=d)", `C:\my dir\`, "--flag=1"}
		require.Equal(t, fmt.Sprintf("locked=true %q\n", args), run(args...).Exits(0).Stdout.String())
		// Wine expands a batch file's arguments a second time, so the package winjob tests the text itself.
		require.Contains(t, run("100%", "next").Exits(0).Stdout.String(), `"next"]`)
		p := run("plain", "a\nb").Exits(127)
		require.Contains(t, p.Stderr.String(), `in "a\nb" as text`)
		require.Empty(t, p.Stdout.String())
	}
	s.Write("fails.cmd", "@exit 9\r\n")
	s.Start(s.locked("-- fails")).Exits(9)
}

// The text is checked as the batch file gets it. Node reads a doubled quote by the C runtime's rule, and Go does not.
func TestAQuoteInABatchFilesArgumentIsDoubled(t *testing.T) {
	s := parallel(t)
	s.Write("show.cmd", "@echo %*\r\n")
	for arg, want := range map[string]string{
		`"&echo`:       `"""&echo"`,
		`{"a": "b&c"}`: `"{""a"": ""b&c""}"`,
		`a\"b`:         `"a\\""b"`,
	} {
		shown := s.Start(s.Command("heavy-lock", "--", s.In("show.cmd"), arg, "next")).Exits(0)
		require.Equal(t, want+" next\r\n", shown.Stdout.String())
	}
}

func TestShims(t *testing.T) {
	s := parallel(t)
	s.Write("tools/npm.cmd", "@job print %*\r\n")
	s.Run("heavy-lock", "--shim", "my shims", "npm test", "job exit:7")
	shim := func(name string, args ...string) *locktest.Process {
		return s.Start(locktest.With(s.Command(s.In("my shims/"+name+".exe"), args...), "PATH="+s.In("my shims")+";"+s.In("tools")+";"+locktest.Bin()))
	}
	require.Equal(t, "locked=true [\"test\" \"a&b\"]\n", shim("npm", "test", "a&b").Exits(0).Stdout.String())
	require.Equal(t, "locked=false [\"ls\"]\n", shim("npm", "ls").Exits(0).Stdout.String())
	shim("job", "exit:7").Exits(7)
	shim("job", "exit:8").Exits(8)
	require.Regexp(t, `^.*\n.* npm test a&b\n.* job exit:7\n$`, s.Start(s.locked("--history")).Exits(0).Stdout.String())
}

func TestAShimDoesNotLoopThroughAWrapper(t *testing.T) {
	s := parallel(t)
	s.Write("real/tool.cmd", "@job print %*\r\n")
	// The wrapper hands the call back, and gives up at its third round.
	s.Write("wrapper/tool.cmd", "@set ROUNDS=x%ROUNDS%\r\n@if \"%ROUNDS%\"==\"xxx\" exit 99\r\n@\""+s.In(`shims\tool.exe`)+"\" %*\r\n")
	s.Run("heavy-lock", "--shim", "shims", "tool heavy")
	path := "PATH=" + strings.Join([]string{s.In("shims"), s.In("wrapper"), s.In("real"), locktest.Bin()}, ";")
	for arg, locked := range map[string]bool{"heavy": true, "light": false} {
		p := s.Start(locktest.With(s.Command(s.In("shims/tool.exe"), arg), path)).Exits(0)
		require.Equal(t, fmt.Sprintf("locked=%t [%q]\n", locked, arg), p.Stdout.String())
	}
}

func TestTheGuardEndsTheWholeJob(t *testing.T) {
	for _, name := range []string{"heavy-lock", "sh.RunLocked"} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t, "magefile")
			cmd := wrappers[name](s, "spawn:worker,wait:start,alloc,alloc,alloc,wait")
			p := s.holding("start", locktest.With(cmd, "HEAVY_LOCK_GUARD=1", "HEAVY_LOCK_BUDGET=250M"))
			s.AwaitPID("workerpid")
			s.Write("startgo", "")
			require.Contains(t, p.Exits(137).Stderr.String(), "the budget of 250 MiB was used up")
			s.awaitEnd("worker")
			s.requireClean()
		})
	}
}

func TestStepsTakeTurns(t *testing.T) {
	s := parallel(t, "magefile")
	p := s.Start(s.locked("--steps 2 -- magefile matrix mg 0"))
	var started []string
	locktest.Eventually(t, "two work and one waits", func() bool {
		started, _ = filepath.Glob(s.In("w?pid"))
		return len(started) == 2 && len(s.Status().Notes) == 1
	})
	require.Equal(t, "in\nin\n", s.Read("log"))
	for _, letter := range []string{"a", "b", "c"} {
		s.Write("w"+letter+"go", "")
	}
	p.Exits(0)
	require.Equal(t, 3, strings.Count(s.Read("log"), "out\n"))
	s.requireClean()
}

func TestANestedRunThatLostItsVariablesJoins(t *testing.T) {
	s := parallel(t)
	s.Start(s.locked("-- job drop heavy-lock --no-wait -- job note:nested")).Exits(0)
	require.Equal(t, "nested\n", s.Read("log"))
}

func TestAnIdleCommandGivesWay(t *testing.T) {
	s := parallel(t)
	watcher := s.holding("", locktest.With(s.locked("-- job read"), "HEAVY_LOCK_IDLE=1"))
	s.Start(s.locked("-- job")).Exits(0)
	watcher.Stderr.Await("gives way")
	watcher.Finish()
}

func TestTheDoctorMeasuresAChild(t *testing.T) {
	s := parallel(t)
	require.Contains(t, s.Start(s.locked("--doctor")).Exits(0).Stdout.String(), "ok    a child process can be found and measured")
}

func TestUnderDepsTheGuardEndsAPlainChild(t *testing.T) {
	s := parallel(t, "magefile")
	p := s.Start(locktest.With(s.Command("magefile", "form", "Deps", "alloc,alloc,alloc,wait"), "HEAVY_LOCK_GUARD=1", "HEAVY_LOCK_BUDGET=250M"))
	require.Contains(t, p.Exits(137).Stderr.String(), "the budget of 250 MiB was used up")
}
