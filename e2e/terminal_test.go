//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// A caller returns the line that runs first, and then next, from one kind of
// place. wrap is "heavy-lock --", or empty for the bare run; first has it already.
type caller func(s sandbox, wrap, first, next string) string

func andThen(first, next string) string {
	if next == "" {
		return first
	}
	return first + "; " + next
}

func inScript(s sandbox, _, first, next string) string {
	s.Write("script.sh", "for i in 1; do "+andThen(first, next)+"; done; exit")
	return "bash script.sh"
}

var callers = map[string]caller{
	"directly": func(_ sandbox, _, first, next string) string { return andThen(first, next) },
	"pipeline": func(_ sandbox, _, first, next string) string { return andThen(first+" | cat", next) },
	"script":   inScript,
	"nested":   func(s sandbox, wrap, first, next string) string { return wrap + " " + inScript(s, wrap, first, next) },
	"nested in a script": func(s sandbox, wrap, first, next string) string {
		s.Write("outer.sh", wrap+" "+inScript(s, wrap, first, next)+"; exit")
		return "bash outer.sh"
	},
	"make": func(s sandbox, _, first, next string) string {
		locktest.Need(s.T, "make")
		s.Write("Makefile", fmt.Sprintf("all:\n\t%s\n\t%s\n", first, next))
		return "make -s"
	},
	"task": func(s sandbox, _, first, next string) string {
		locktest.Need(s.T, "task")
		s.Write("Taskfile.yml", fmt.Sprintf("version: '3'\ntasks:\n  default: [%q, %q]\n", first, andThen("true", next)))
		return "task -s"
	},
}

// A scenario is what the user does while job takes steps. It returns exit codes.
type scenario struct {
	steps, next string
	user        func(t *terminal, wrapped bool) string
	log         string
}

func interrupt(t *terminal, _ bool) string {
	t.AwaitPID("pid")
	t.press(ctrlC)
	t.awaitLog("SIGINT")
	t.Write("go", "")
	code := t.prompt()
	// GNU make 4.3 stops with 2 if its child is dead before it handles the signal.
	if code == "2" && strings.Contains(t.screen.String(), "wait: No child processes") {
		return "130"
	}
	return code
}

func suspendAndResume(t *terminal, wrapped bool) (codes string) {
	pid := t.AwaitPID("pid")
	suspend := func() {
		t.press(ctrlZ)
		codes += t.prompt() + " "
		t.awaitSuspended(pid)
		if wrapped {
			t.requireHeld()
		}
	}
	suspend()
	t.enter("fg")
	t.awaitStopped(pid, false)
	suspend()
	t.enter("bg")
	t.prompt()
	t.awaitStopped(pid, false)
	// In the background, its next prompt stops it.
	t.Write("go", "")
	t.expect(`later\? `)
	t.awaitSuspended(pid)
	t.enter("jobs >/dev/null")
	t.prompt()
	t.enter("fg")
	t.enter("yes")
	return codes + t.prompt()
}

func afterPrompt(user func(*terminal, bool) string) func(*terminal, bool) string {
	return func(t *terminal, wrapped bool) string {
		t.answer("first")
		return user(t, wrapped)
	}
}

func callerReads(t *terminal, _ bool) string {
	t.answer("caller")
	return t.prompt()
}

var scenarios = map[string]scenario{
	"prompt on stdin":    {"ask:first", "job ask:caller", afterPrompt(callerReads), "first=yes\ncaller=yes\n"},
	"prompt on /dev/tty": {"asktty:first </dev/null", "job ask:caller", afterPrompt(callerReads), "first=yes\ncaller=yes\n"},
	"full screen": {"screen", "job ask:caller", func(t *terminal, wrapped bool) string {
		t.expect("press a key")
		t.press(ctrlC) // only a key in raw mode
		return callerReads(t, wrapped)
	}, "key=\"\\x03\"\ncaller=yes\n"},
	"Ctrl-C":                {"wait", "job note:went-on", interrupt, "SIGINT\n"},
	"Ctrl-C after a prompt": {"ask:first wait", "job note:went-on", afterPrompt(interrupt), "first=yes\nSIGINT\n"},
	"Ctrl-Z":                {"wait ask:later", "", suspendAndResume, "later=yes\n"},
	"Ctrl-Z after a prompt": {"ask:first wait ask:later", "", afterPrompt(suspendAndResume), "first=yes\nlater=yes\n"},
	"STOP and CONT": {"ask:first wait ask:later", "job ask:caller", afterPrompt(func(t *terminal, wrapped bool) string {
		pid := t.AwaitPID("pid")
		require.NoError(t.T, syscall.Kill(pid, syscall.SIGSTOP))
		t.awaitStopped(pid, true)
		require.NoError(t.T, syscall.Kill(pid, syscall.SIGCONT))
		t.Write("go", "")
		t.answer("later")
		return callerReads(t, wrapped)
	}), "first=yes\nlater=yes\ncaller=yes\n"},
}

func TestAWrappedCommandBehavesAsTheBareOne(t *testing.T) {
	for callerName, call := range callers {
		for name, sc := range scenarios {
			t.Run(callerName+"/"+name, func(t *testing.T) {
				parallel(t)
				run := func(wrap string) string {
					s := sandbox{locktest.New(t)}
					term := s.shell()
					term.enter(call(s, wrap, wrap+" job "+sc.steps, sc.next))
					codes := sc.user(term, wrap != "")
					require.Equal(t, sc.log, s.Read("log"), "wrap=%q", wrap)
					locktest.Eventually(t, "the lock is released", func() bool { return len(s.Files()) == 0 })
					return codes
				}
				// A shell takes a bare command's SIGSTOP for Ctrl-Z, and moves on.
				if wrapped := run("heavy-lock --"); name != "STOP and CONT" {
					require.Equal(t, run(""), wrapped, "exit codes")
				}
			})
		}
	}
}

func TestAResizeAndAHangUpArrive(t *testing.T) {
	for name, call := range callers {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
			term := s.shell()
			term.enter(call(s, "heavy-lock --", "heavy-lock -- job wait", ""))
			s.AwaitPID("pid")
			columns := uint16(80)
			locktest.Eventually(t, "a resize arrives", func() bool {
				columns++
				term.resize(columns)
				return strings.Contains(s.Read("log"), "SIGWINCH")
			})
			term.hangUp()
			s.awaitLog("SIGHUP")
			s.Write("go", "")
			locktest.Eventually(t, "the lock is released", func() bool { return len(s.Files()) == 0 })
		})
	}
}

func TestCtrlCAndCtrlZWhileWaiting(t *testing.T) {
	s := parallel(t)
	holder := s.holder()
	term := s.shell()
	term.enter(inScript(s, "", "heavy-lock -- job note:ran", "job note:went-on"))
	term.expect("waiting for pid")
	term.press(ctrlC)
	require.Equal(t, "130", term.prompt())

	term.enter("heavy-lock -- job ask:resumed")
	term.expect("waiting for pid")
	term.press(ctrlZ)
	require.Equal(t, fmt.Sprint(128+int(syscall.SIGTSTP)), term.prompt())
	behind := s.waiting(s.wrapped("job", "note:behind"))
	holder.Finish()
	behind.Exits(0)
	term.enter("fg")
	term.answer("resumed")
	require.Equal(t, "0", term.prompt())
	require.Equal(t, "behind\nresumed=yes\n", s.Read("log"))
}

func TestCtrlCStopsAParallelMake(t *testing.T) {
	// Make gives its stdin to one recipe only, and either may get the lock first. So they ask at the terminal.
	for _, steps := range []string{"wait", "asktty:first wait"} {
		t.Run(steps, func(t *testing.T) {
			s := parallel(t, "make")
			s.Write("Makefile", "all: a b c\na b c:\n\theavy-lock -- job "+steps+"\n")
			term := s.shell()
			term.enter("make -s -j2")
			locktest.Eventually(t, "one waits", func() bool { return strings.Contains(term.screen.String(), "waiting for pid") })
			if steps != "wait" {
				term.answer("first")
			}
			require.Equal(t, "130", interrupt(term, true))
			locktest.Eventually(t, "the lock is released", func() bool { return len(s.Files()) == 0 })
			require.Equal(t, 1, strings.Count(s.Read("log"), "SIGINT"))
		})
	}
}

func TestTwoWrappedRecipesPrompt(t *testing.T) {
	for name, line := range map[string]string{"in turn": "make -s -j2", "at once under one hold": "heavy-lock -- make -s -j2"} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t, "make")
			s.Write("Makefile", "all: a b\na b:\n\theavy-lock -- job asktty:$@\n")
			term := s.shell()
			term.enter(line)
			term.expect(`[ab]\? `)
			if name != "in turn" {
				term.expect(`[ab]\? `)
			}
			term.enter("yes")
			s.awaitLog("=yes")
			term.enter("yes")
			require.Equal(t, "0", term.prompt())
			require.ElementsMatch(t, []string{"a=yes", "b=yes"}, strings.Fields(s.Read("log")))
			s.RequireClean()
		})
	}
}

func TestAPromptInsideCommandSubstitution(t *testing.T) {
	s := parallel(t)
	term := s.shell()
	term.enter("x=$(heavy-lock -- job ask:first); job ask:caller")
	require.Equal(t, "0", afterPrompt(callerReads)(term, true))
}

func TestAPagerBesideTheCommandKeepsTheTerminal(t *testing.T) {
	s := parallel(t)
	term := s.shell()
	term.enter("heavy-lock -- job wait | job asktty:pager")
	s.AwaitPID("pid")
	term.answer("pager")
	s.Write("go", "")
	require.Equal(t, "0", term.prompt())
}

func TestTheKeyboardStillWorksAfterSIGSTOPToTheCommand(t *testing.T) {
	s := parallel(t)
	term := s.shell()
	term.enter("heavy-lock -- job wait")
	pid := s.AwaitPID("pid")
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	locktest.Eventually(t, "the terminal is taken back", func() bool { return locktest.Ps(t, "tpgid", pid) != fmt.Sprint(pid) })
	term.press(ctrlZ)
	term.prompt()
	term.enter("fg")
	s.awaitStopped(pid, false)
	require.Equal(t, "130", interrupt(term, true))
}

// As under ssh -t or docker run -it, where the kernel drops Ctrl-Z.
func TestCtrlZWithNoShellAboveDoesNotWedge(t *testing.T) {
	s := parallel(t)
	term := s.terminal("heavy-lock", "--", "job", "ask:first")
	term.expect(`first\? `)
	term.press(ctrlZ)
	term.enter("yes")
	term.Exits(0)
}

func TestAPromptThatCanNeverBeAnsweredDoesNotWedge(t *testing.T) {
	s := parallel(t)
	term := s.shell()
	term.enter(`(heavy-lock -- sh -c 'job wait; exec cat /dev/tty' &)`)
	term.prompt()
	s.AwaitPID("pid")
	s.Write("go", "")
	s.Run("heavy-lock", "--", "true")
}

func TestTheCallerReadsAfterACommandThatCannotStart(t *testing.T) {
	s := parallel(t)
	s.Write("data", "")
	// With SIGTTIN ignored the command gets the terminal at once, before its exec fails.
	term := s.terminal("sh", "-c", `trap '' TTIN; heavy-lock -- ./data; job ask:caller`)
	term.answer("caller")
	term.Exits(0)
}

func TestSIGINTFromElsewhereIsNotSpreadToTheCaller(t *testing.T) {
	s := parallel(t)
	term := s.shell()
	term.enter(inScript(s, "", "heavy-lock -- sh -c 'echo $PPID >wrapper; exec job ask:first wait'", "job ask:caller"))
	term.answer("first")
	s.AwaitPID("pid")
	require.NoError(t, syscall.Kill(s.AwaitPID("wrapper"), syscall.SIGINT))
	s.awaitLog("SIGINT")
	s.Write("go", "")
	require.Equal(t, "0", callerReads(term, true))
}
