//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

func TestASecondRunSaysWhoItWaitsForAndThenRuns(t *testing.T) {
	s := parallel(t)
	first := s.holder()
	second := s.waiting(locktest.With(s.wrapped("echo", "second"), "TZ=JST-9"))
	var takenMs int64
	_, record, _ := strings.Cut(s.Read(s.Path), `"startedAtMs":`)
	_, err := fmt.Sscanf(record, "%d", &takenMs)
	require.NoError(t, err)
	require.Empty(t, second.Stdout.String())

	first.Finish()
	require.Equal(t, "second\n", second.Exits(0).Stdout.String())
	require.Regexp(t, fmt.Sprintf("^heavy-process lock: waiting for pid %d running `sh -c echo held; exec cat` in \\Q%s\\E since %s \\(\\d+s\\)\n"+
		"heavy-process lock: acquired after \\d+s\n$", first.PID, s.Dir, time.UnixMilli(takenMs).In(time.FixedZone("", 9*3600)).Format(time.TimeOnly)),
		second.Stderr.String())
	s.RequireClean()
}

func TestWeAndThePeerWaitForEachOtherAndJoin(t *testing.T) {
	for _, pair := range [][2]string{{"heavy-lock", "literalpeer"}, {"literalpeer", "heavy-lock"}} {
		t.Run(pair[0]+" first", func(t *testing.T) {
			s := parallel(t, "literalpeer")
			first := s.holding(s.Command(pair[0], "--"))
			second := s.waiting(s.Command(pair[1], "--", "echo", "second"))
			require.Contains(t, second.Stderr.String(), fmt.Sprintf("pid %d running `sh -c echo held; exec cat` in %s since", first.PID, s.Dir))
			require.Empty(t, second.Stdout.String())
			first.Finish()
			require.Equal(t, "second\n", second.Exits(0).Stdout.String())

			nested := s.Run(pair[0], "--", "sh", "-c", pair[1]+` -- true && grep -c "$HEAVY_PROCESS_LOCK_ID" "$HEAVY_PROCESS_LOCK"`)
			require.Equal(t, "1\n", nested.Stdout.String()+nested.Stderr.String())
			s.RequireClean()
		})
	}
}

func TestThePeerSharesNoCodeWithUs(t *testing.T) {
	s := parallel(t)
	deps := s.Run("go", "-C", locktest.Root(t), "list", "-deps", "./internal/testkit/literalpeer").Stdout.String()
	require.Equal(t, 1, strings.Count(deps, module))
}

func TestASignalReachesTheCommandsGroupOnce(t *testing.T) {
	for _, sig := range forwarded {
		t.Run(unix.SignalName(sig), func(t *testing.T) {
			s := parallel(t)
			p := s.wrap("sh", "-c", `trap : HUP INT QUIT USR1 USR2 ALRM TERM ABRT XCPU SEGV; job wait; exit 9`)
			s.AwaitPID("pid")
			p.SignalGroup(sig)
			s.awaitLog("SIG")
			s.requireHeld()
			s.Write("go", "")
			p.Exits(9) // the command's exit decides ours
			require.Equal(t, unix.SignalName(sig)+"\n", s.Read("log"))
			s.RequireClean()
		})
	}
}

func TestASignalEndsAWait(t *testing.T) {
	for _, sig := range forwarded {
		t.Run(unix.SignalName(sig), func(t *testing.T) {
			s := parallel(t)
			holder := s.holder()
			waiter := s.waiting(s.wrapped("job", "note:ran"))
			waiter.Signal(sig)
			waiter.Exits(128 + int(sig))
			require.Equal(t, []string{"heavy.lock", "heavy.lock.gate"}, s.Files())
			holder.Finish()
			require.Empty(t, s.Read("log"))
		})
	}
}

func TestAResizeOrAResumeDoesNotEndAWait(t *testing.T) {
	s := parallel(t)
	holder := s.holder()
	waiter := s.waiting(s.wrapped("job", "note:ran"))
	for range 20 {
		waiter.Signal(unix.SIGWINCH)
		waiter.Signal(unix.SIGCONT)
		time.Sleep(time.Millisecond)
	}
	holder.Finish()
	waiter.Exits(0)
	require.Equal(t, "ran\n", s.Read("log"))
}

// withFullStderr starts cmd with a stderr that takes no more.
func (s sandbox) withFullStderr(cmd *exec.Cmd) *locktest.Process {
	r, w, err := os.Pipe()
	require.NoError(s.T, err)
	s.T.Cleanup(func() {
		_ = r.Close()
		_ = w.Close()
	})
	fd := int(w.Fd())
	require.NoError(s.T, unix.SetNonblock(fd, true))
	for err == nil {
		_, err = unix.Write(fd, []byte{0})
	}
	require.NoError(s.T, unix.SetNonblock(fd, false))
	cmd.Stderr = w
	p := s.Start(cmd)
	locktest.Eventually(s.T, "it queues", func() bool {
		return p.Exited() || strings.Contains(s.Run("heavy-lock", "--status").Stdout.String(), fmt.Sprint(" ", p.PID, " "))
	})
	return p
}

func TestASignalJustAfterTheLockIsTakenIsNotLost(t *testing.T) {
	s := parallel(t)
	holder := s.holder()
	p := s.withFullStderr(s.wrapped("sleep", "600"))
	holder.Finish()
	locktest.Eventually(t, "it has the lock", func() bool { return strings.Contains(s.Read(s.Path), "sleep 600") })
	p.Signal(syscall.SIGTERM)
	p.Exits(143)
	s.RequireClean()
}

func TestABlockedStderrHoldsUpNothing(t *testing.T) {
	s := parallel(t)
	holder := s.holder()
	s.withFullStderr(s.Command("heavy-lock", "--timeout", "50ms", "--", "true")).Exits(75)
	ended := s.withFullStderr(s.wrapped("true"))
	served := s.withFullStderr(s.wrapped("sh", "-c", "echo ran; kill -KILL $$"))
	ended.Signal(syscall.SIGTERM)
	ended.Exits(143)
	holder.Finish()
	require.Equal(t, "ran\n", served.Exits(137).Stdout.String())
	s.RequireClean()
}

func TestAFatalSignalThatWeDidNotSendIsNamed(t *testing.T) {
	s := parallel(t)
	for name, want := range map[string]string{"KILL": "9 (killed)", "TERM": "15 (terminated)", "INT": "", "PIPE": ""} {
		p := s.wrap("sh", "-c", "kill -s $0 $$", name)
		require.Greater(t, p.Wait(), 128)
		if want != "" {
			want = "heavy-lock: the command was ended by signal " + want + "\n"
		}
		require.Equal(t, want, p.Stderr.String())
	}
	p := s.holder()
	p.Signal(syscall.SIGTERM)
	require.Empty(t, p.Exits(143).Stderr.String())
}

func TestAfterTERMTheHoldLastsAsLongAsTheGroup(t *testing.T) {
	for name, end := range map[string]func(sandbox, *locktest.Process, int){
		"until the worker ends": func(s sandbox, p *locktest.Process, _ int) {
			s.Write("go", "")
			require.Empty(s.T, p.Exits(143).Stderr.String())
		},
		"until a KILL, which reaches the worker": func(s sandbox, p *locktest.Process, worker int) {
			p.Signal(syscall.SIGKILL)
			s.awaitEnd(worker)
		},
		"but not for ever": func(s sandbox, p *locktest.Process, _ int) {
			require.Contains(s.T, p.Exits(143).Stderr.String(), "still runs 10s after")
			s.Write("go", "")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
			p := s.wrap("sh", "-c", "echo $$ >shell; job wait; :")
			worker := s.AwaitPID("pid")
			p.Signal(syscall.SIGTERM)
			s.awaitEnd(s.AwaitPID("shell"))
			next := s.waiting(s.wrapped("true"))
			end(s, p, worker)
			next.Exits(0)
		})
	}
}

func TestAHugeCommandIsCutForPeopleAndWholeForPrograms(t *testing.T) {
	s := parallel(t)
	huge := strings.Repeat("x", 100_000)
	s.holding(s.wrapped("env", "A="+huge, "B="+huge))
	require.Less(t, len(s.waiting(s.wrapped("true")).Stderr.String()), 5000)
	require.Less(t, len(s.Run("heavy-lock", "--status").Stdout.String()), 5000)
	require.Contains(t, s.Run("heavy-lock", "--status", "--json").Stdout.String(), "B="+huge+" sh")
}

func TestASignalAtAnyMomentEndsTheRunCleanly(t *testing.T) {
	s := parallel(t)
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		p := s.wrap("sleep", "600")
		time.Sleep(time.Duration(random.IntN(8000)) * time.Microsecond) // picks the moment, waits for nothing
		p.Signal(syscall.SIGTERM)
		require.Contains(t, []int{143, -int(syscall.SIGTERM)}, p.Wait())
		s.RequireClean()
	}
}

func TestASignalReachesAStoppedCommand(t *testing.T) {
	s := parallel(t)
	p := s.wrap("sh", "-c", "echo $$ >pid; exec cat")
	pid := s.AwaitPID("pid")
	p.Signal(syscall.SIGTSTP)
	s.awaitStopped(pid, true)
	require.False(t, locktest.Stopped(t, p.PID), "with no terminal, nobody would resume us")
	p.Signal(syscall.SIGCONT)
	s.awaitStopped(pid, false)

	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	s.awaitStopped(pid, true)
	p.Signal(syscall.SIGTERM)
	p.Exits(143)
}

func TestIgnoredSignalsStayIgnored(t *testing.T) {
	s := parallel(t, "nohup")
	ignoring := `trap '' INT; exec nohup heavy-lock -- "$@"`
	holder := s.holder()
	p := s.waiting(s.Command("sh", "-c", ignoring, "sh", "job", "wait"))
	p.Signal(syscall.SIGHUP)
	p.Signal(syscall.SIGINT)
	holder.Finish()
	pid := s.AwaitPID("pid")
	for _, target := range []int{p.PID, pid} {
		require.NoError(t, syscall.Kill(target, syscall.SIGHUP))
		require.NoError(t, syscall.Kill(target, syscall.SIGINT))
	}
	p.Signal(syscall.SIGUSR1)
	s.awaitLog("SIGUSR1")
	s.Write("go", "")
	p.Exits(0)
	require.Equal(t, "SIGUSR1\n", s.Read("log"))
}

func TestAClosedStderrDoesNotEndAWait(t *testing.T) {
	s := parallel(t)
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer w.Close()
	require.NoError(t, r.Close())
	holder := s.holder()
	cmd := s.wrapped("sh", "-c", "echo ran; kill -PIPE $$")
	cmd.Stderr = w
	p := s.Start(cmd)
	locktest.Eventually(t, "it queues", func() bool { return strings.Contains(s.Run("heavy-lock", "--status").Stdout.String(), "echo ran") })
	holder.Finish()
	require.Equal(t, "ran\n", p.Exits(141).Stdout.String(), "and the command does not inherit SIGPIPE ignored")
}

func TestSIGKILLEndsTheCommandsWholeGroup(t *testing.T) {
	for name, kill := range map[string]func(*locktest.Process, syscall.Signal){
		"to us": (*locktest.Process).Signal, "to our group": (*locktest.Process).SignalGroup,
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
			s.Write("tree.sh", "trap : USR1; job wait:$1 & shift; if [ $# != 0 ]; then heavy-lock -- sh tree.sh $@ & fi; wait; wait")
			p := s.wrap("sh", "tree.sh", "outer", "nested")
			bystander := s.Sleeper()
			pids := []int{s.AwaitPID("outerpid"), s.AwaitPID("nestedpid")}
			// Once both wrappers forward a signal, both are past their start.
			p.Signal(syscall.SIGUSR1)
			s.awaitLog("SIGUSR1\nSIGUSR1\n")
			next := s.waiting(s.wrapped("true"))
			kill(p, syscall.SIGKILL)
			for _, pid := range pids {
				s.awaitEnd(pid)
			}
			next.Exits(0)
			bystander.Finish()
			s.RequireClean()
		})
	}
}

func TestADaemonLivesOnWithoutTheLock(t *testing.T) {
	s := parallel(t)
	s.wrap("sh", "-c", "job wait &").Exits(0)
	daemon := s.AwaitPID("pid")
	s.RequireClean()
	s.Run("heavy-lock", "--no-wait", "--", "true")
	require.NoError(t, syscall.Kill(daemon, syscall.SIGUSR1))
	s.awaitLog("SIGUSR1")
	s.Write("go", "")
	s.awaitEnd(daemon)
}

func TestAWaitForAnAncestorIsExplainedAndDoesNotJoin(t *testing.T) {
	s := parallel(t)
	p := s.holderWithInheritedChild("heavy-lock -- job note:ran")
	p.Stderr.Await(fmt.Sprintf("heavy-lock: the holder, pid %d, is an ancestor of this run, so the wait may never end: "+
		"pass HEAVY_PROCESS_LOCK, HEAVY_PROCESS_LOCK_ID and HEAVY_LOCK_RUN", p.PID))
	require.Empty(t, s.Read("log"))
	p.Finish()
	s.awaitLog("ran")
}

func TestSomebodysFileAtTheLocksPathIsKept(t *testing.T) {
	const makefile = "all:\n\techo precious\n"
	withOneSlotAndFour(t, func(s sandbox, slots func(*exec.Cmd) *exec.Cmd) {
		s.Write(s.Path, makefile)
		said := s.Start(slots(s.wrapped("true"))).Exits(0).Stderr.String()
		kept := regexp.MustCompile(`it has been moved to (\S+);`).FindStringSubmatch(said)
		require.NotNil(s.T, kept, said)
		s.Start(slots(s.wrapped("true"))).Exits(0)
		require.Equal(s.T, makefile, s.Read(kept[1]))

		require.NoError(s.T, os.Remove(kept[1]))
		s.Write(s.Path, `{"id":"a torn record`+"\n")
		require.Empty(s.T, s.Start(slots(s.wrapped("true"))).Exits(0).Stderr.String())
		s.RequireClean()
	})
}
