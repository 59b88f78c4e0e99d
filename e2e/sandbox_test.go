//go:build linux && sandbox

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// These tests need a bubblewrap that is allowed to make namespaces: run mage sandbox.

// atHome gives cmd the default lock and history of the sandbox's own home.
func (s sandbox) atHome(cmd *exec.Cmd) *exec.Cmd {
	return locktest.With(cmd, "HOME="+s.In("home"), "HEAVY_PROCESS_LOCK=", "HEAVY_LOCK_HISTORY=")
}

// A jail is the arguments for bwrap, or nil for none.
type jail []string

// in runs heavy-lock where, as for a coding agent, nothing is writable unless
// the jail says so.
func (j jail) in(s sandbox, args ...string) *exec.Cmd {
	if j == nil {
		return s.atHome(s.Command("heavy-lock", args...))
	}
	base := []string{"--ro-bind", "/", "/", "--dev", "/dev", "--die-with-parent"}
	return s.atHome(s.Command("bwrap", slices.Concat(base, j, []string{"heavy-lock"}, args)...))
}

func withCache(t *testing.T) (s sandbox, cacheOnly, ownPIDs jail) {
	s = parallel(t, "bwrap")
	s.Path = s.In("home/.cache/heavy-process.lock")
	require.NoError(t, os.MkdirAll(s.Folder(), 0o777))
	cacheOnly = jail{"--bind", s.Folder(), s.Folder()}
	return s, cacheOnly, slices.Concat(cacheOnly, jail{"--unshare-pid", "--proc", "/proc"})
}

func TestSandboxWithAReadOnlyHomeRunsNothing(t *testing.T) {
	s, _, _ := withCache(t)
	refused := func() {
		p := s.Start(jail{}.in(s, "--", "echo", "ran")).Exits(1)
		require.Empty(t, p.Stdout.String())
		require.Regexp(t, `read-only file system; if a sandbox is the cause, make the folder \Q`+s.Folder()+`\E .*allowWrite.*writable_roots`, p.Stderr.String())
	}
	refused()
	holder := s.holding(jail(nil).in(s, "--"))
	refused()
	holder.Finish()
	require.NoError(t, os.Remove(s.Folder()))
	refused()
}

func TestSandboxWithOnlyTheCacheLocksAndKeepsNoHistory(t *testing.T) {
	s, cacheOnly, _ := withCache(t)
	holder := s.holding(cacheOnly.in(s, "--"))
	waiter := s.waiting(cacheOnly.in(s, "--", "true"))
	require.Empty(t, holder.Finish().Stderr.String())
	waiter.Exits(0)
	s.RequireClean()
	require.Contains(t, s.Start(cacheOnly.in(s, "--history")).Exits(0).Stderr.String(), "read-only file system")
}

func TestSandboxPIDNamespaces(t *testing.T) {
	for _, jailed := range []string{"holder", "waiter", "holder and waiter"} {
		for _, killed := range []bool{false, true} {
			t.Run(fmt.Sprint(jailed, ", killed: ", killed), func(t *testing.T) {
				s, _, ownPIDs := withCache(t)
				jails := map[string]jail{}
				marks := map[string]string{}
				for _, who := range strings.Split(jailed, " and ") {
					jails[who] = ownPIDs
					marks[who] = `\*`
				}
				holder := s.holding(jails["holder"].in(s, "--"))
				waiter := s.waiting(jails["waiter"].in(s, "--", "heavy-lock", "--no-wait", "--", "echo", "ran"))
				s.Start(jails["waiter"].in(s, "--no-wait", "--", "true")).Exits(75)
				require.Regexp(t, `\nholder +\d+`+marks["holder"]+` .*\n1 +\d+`+marks["waiter"]+` .*\n\* a pid from another pid namespace`,
					s.Start(jail(nil).in(s, "--status")).Exits(0).Stdout.String())
				waiter.Stderr.Await("is from another pid namespace")
				shown := s.Start(jail(nil).in(s, "--status", "--json")).Exits(0).Stdout.String()
				require.Equal(t, jails["holder"] != nil, strings.Contains(shown, `"otherNamespace":true},"waiters"`))
				require.Empty(t, waiter.Stdout.String())
				if killed {
					holder.Signal(syscall.SIGKILL)
				} else {
					holder.Finish()
				}
				require.Equal(t, "ran\n", waiter.Exits(0).Stdout.String())
				s.RequireClean()
			})
		}
	}
}

// With the outer /proc, the record has the start time of the real pid 1.
func TestSandboxAKilledPID1IsDead(t *testing.T) {
	s, cacheOnly, _ := withCache(t)
	holder := s.holding(append(cacheOnly, "--unshare-pid", "--as-pid-1").in(s, "--"))
	require.Contains(t, s.Read(s.Path), `"pid":1,"processStartedAt":"`+locktest.Ps(t, "lstart", 1))
	waiter := s.waiting(jail(nil).in(s, "--", "true"))
	holder.Signal(syscall.SIGKILL)
	waiter.Exits(0)
	s.RequireClean()
}

// The keeper dies with the sandbox of the member that started it.
func TestSandboxMembersThatCannotSeeEachOtherShare(t *testing.T) {
	s, _, ownPIDs := withCache(t)
	member := func() *locktest.Process { return s.holding(sharing(ownPIDs.in(s, "--memory", "400M", "--"))) }
	first := member()
	second := member()
	s.Start(sharing(ownPIDs.in(s, "--memory", "400M", "--no-wait", "--", "true"))).Exits(75)
	first.Finish()
	third := member()
	alone := s.waiting(jail(nil).in(s, "--", "echo", "ran"))
	second.Finish()
	s.Start(ownPIDs.in(s, "--no-wait", "--", "true")).Exits(75)
	require.Empty(t, alone.Stdout.String())
	third.Finish()
	alone.Exits(0)
	s.RequireClean()
}

func TestSandboxWithAFullDiskForTheHistory(t *testing.T) {
	s, cacheOnly, _ := withCache(t)
	disk := s.In("home/.local")
	require.NoError(t, os.Mkdir(disk, 0o777))
	const script = `heavy-lock -- true; cat /dev/zero >"$0/filler" 2>/dev/null
		for i in $(seq 40); do heavy-lock -- true || exit; done 2>&1
		heavy-lock --history >/dev/null; rm "$0/filler"; heavy-lock -- env >/dev/null; heavy-lock --history --json | tail -n 1`
	p := s.Start(append(cacheOnly, "--size", "65536", "--tmpfs", disk).in(s, "--", "env", "-u", "HEAVY_PROCESS_LOCK_ID",
		"HEAVY_PROCESS_LOCK="+s.Path+"2", "sh", "-c", script, disk)).Exits(0)
	require.Regexp(t, `^heavy-lock: new holds are not being remembered: .*no space left on device.*\n$`, p.Stderr.String())
	require.Regexp(t, `^\{"command":"env",`, p.Stdout.String(), "the runs said nothing, and a torn line costs the next one nothing")
}

func TestSandboxAsPID1NoZombieIsLeft(t *testing.T) {
	s, _, ownPIDs := withCache(t)
	for _, ci := range []string{"", "true"} {
		const script = `(true & echo $! >/dev/shm/orphan); while [ -e /proc/$(cat /dev/shm/orphan) ]; do sleep 0.01; done; exit 7`
		s.Start(locktest.With(append(ownPIDs, "--as-pid-1").in(s, "--", "sh", "-c", script), "CI="+ci)).Exits(7)
	}
}

func TestSandboxTheGuardAndTheDoctorWorkWithEitherProc(t *testing.T) {
	for name, proc := range map[string]jail{"its own": {"--proc", "/proc"}, "the outer": nil} {
		t.Run(name, func(t *testing.T) {
			s, cacheOnly, _ := withCache(t)
			j := slices.Concat(cacheOnly, jail{"--bind", s.Dir, s.Dir, "--unshare-pid"}, proc)
			p := s.Start(guarded(j.in(s, "--", "sh", "-c", "(job alloc:150 wait:a &); job setsid alloc:150 wait:b")))
			require.Contains(t, p.Exits(137).Stderr.String(), ended, "which takes both")
			require.Contains(t, s.Start(j.in(s, "--doctor")).Exits(0).Stdout.String(), "ok    a child process can be found and measured")
		})
	}
}

// Codex's sandbox on macOS refuses a terminal's calls on /dev/tty. So does /dev/null in its place.
func TestSandboxThatRefusesCallsOnDevTTYLeavesTheCommandItsTerminal(t *testing.T) {
	s := parallel(t, "bwrap")
	term := s.shell()
	term.enter(`bwrap --dev-bind / / --dev-bind /dev/null /dev/tty heavy-lock -- sh -c 'stty -echo && stty echo && job ask:name'; echo $? >code`)
	term.answer("name")
	require.Equal(t, 0, s.AwaitPID("code"))
	require.Contains(t, s.Read("log"), "name=")
}
