//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

const settingsFile = "config/heavy-lock/config.toml"

// configured has cmd find the sandbox's settings file where it would find a user's.
func (s sandbox) configured(cmd *exec.Cmd) *exec.Cmd {
	return locktest.With(cmd, "HEAVY_LOCK_CONFIG=", "XDG_CONFIG_HOME="+s.In("config"))
}

// named gives cmd the sandbox's settings file, and leaves Go's own settings where they are.
func (s sandbox) named(cmd *exec.Cmd) *exec.Cmd {
	return locktest.With(cmd, "HEAVY_LOCK_CONFIG="+s.In(settingsFile))
}

func TestEveryWayInObeysOneFile(t *testing.T) {
	s := parallel(t, "mage", "task")
	s.Write(settingsFile, `slots = 5
		budget = "1000M"
		[needs]
		"job wait:command" = "101M"
		"job wait:shim" = "102M"
		"job wait:task" = "103M"
		"mage form RunLocked" = "104M"
		"job wait:library" = "105M"`)
	s.Write("Taskfile.yml", "version: '3'\ntasks:\n  all: heavy-lock -- job wait:task\n")
	s.Run("heavy-lock", "--shim", "shims", "job")
	var runs []*locktest.Process
	for name, cmd := range map[string]*exec.Cmd{
		"command": s.configured(s.wrapped("job", "wait:command")),
		"shim":    s.configured(s.Command(s.In("shims/job"), "wait:shim")),
		"task":    s.configured(s.Command("task", "all")),
		"mage":    s.named(s.mage("form", "RunLocked", "wait:mage")),
		"library": s.named(s.mage("library", "wait:library")),
	} {
		runs = append(runs, s.Start(cmd))
		s.AwaitPID(name + "pid")
	}
	var status struct{ Running []struct{ NeedBytes int64 } }
	require.NoError(t, json.Unmarshal([]byte(s.Run("heavy-lock", "--status", "--json").Stdout.String()), &status))
	var needs []int64
	for _, holder := range status.Running {
		needs = append(needs, holder.NeedBytes>>20)
	}
	require.ElementsMatch(t, []int64{101, 102, 103, 104, 105}, needs)
	s.Run("touch", "commandgo", "shimgo", "taskgo", "magego", "librarygo")
	for _, p := range runs {
		require.Empty(t, p.Exits(0).Stdout.String())
	}
}

func TestTheOrderOfAuthorityOverANeed(t *testing.T) {
	s := parallel(t, "mage")
	s.Write(settingsFile, "slots = 4\nbudget = '1000M'\n[needs]\n'echo big' = '600M'\n'echo apart' = 'alone'\n'job note:high' = '900M'\n'job note:low' = '9M'")
	s.remember("echo big", 1, 8<<20)
	s.holder()
	for i, step := range []struct {
		cmd  *exec.Cmd
		need string
	}{
		{s.wrapped("echo", "big"), "600 MiB"},
		{s.Command("heavy-lock", "--memory", "70M", "--", "echo", "apart"), "70 MiB"},
		// Other commands may join a Mage hold, so a rule for its first only raises its need.
		{s.mage("form", "RunLocked", "note:high"), "900 MiB"},
		{s.mage("form", "RunLocked", "note:low"), "750 MiB"},
	} {
		s.waiting(s.named(step.cmd))
		require.Regexp(t, fmt.Sprintf(`\n%d .* %s `, i+1, step.need), s.status())
	}
}

func TestTheFileTurnsTheGuardOnAndAVariableOff(t *testing.T) {
	s := parallel(t)
	s.Write(settingsFile, "guard = true\nbudget = '100M'")
	s.Start(s.configured(s.wrapped("job", "alloc:150", "wait:never"))).Exits(137)
	p := s.Start(locktest.With(s.configured(s.wrapped("job", "alloc:150", "wait")), "HEAVY_LOCK_GUARD=0", "HEAVY_LOCK_SLOTS=2"))
	s.awaitUse(150)
	s.Write("go", "")
	p.Exits(0)
}

func TestOnlyTheCommandAndShimsHaveATimeout(t *testing.T) {
	s := parallel(t, "mage")
	s.Write(settingsFile, "timeout = '30ms'")
	s.Run("heavy-lock", "--shim", "shims", "job")
	holder := s.holder()
	patient := []*locktest.Process{
		s.waiting(s.named(s.mage("form", "RunLocked", "note:mage"))),
		s.waiting(locktest.With(s.mage("library", "note:library"), "HEAVY_LOCK_TIMEOUT=1ms")),
		s.waiting(locktest.With(s.configured(s.wrapped("true")), "HEAVY_LOCK_TIMEOUT=off")),
	}
	for said, cmd := range map[string]*exec.Cmd{
		"gave up after 30ms": s.configured(s.Command(s.In("shims/job"), "note:shim")),
		"gave up after 40ms": locktest.With(s.configured(s.wrapped("true")), "HEAVY_LOCK_TIMEOUT=40ms"),
		"gave up after 50ms": locktest.With(s.Command("heavy-lock", "--timeout", "50ms", "--", "true"), "HEAVY_LOCK_TIMEOUT=1h"),
		"not waiting":        locktest.With(s.wrapped("true"), "HEAVY_LOCK_TIMEOUT=0"),
	} {
		require.Contains(t, s.Start(cmd).Exits(75).Stderr.String(), "heavy-lock: "+said+": the lock is held by")
	}
	holder.Finish()
	for _, p := range patient {
		p.Exits(0)
	}
}

func TestABadFileRunsNothingExceptWhereItIsIgnored(t *testing.T) {
	s := parallel(t, "mage")
	s.Write(settingsFile, "budget = 'lots\x1b[2J'")
	s.Run("heavy-lock", "--shim", "shims", "job note:heavy")
	for _, cmd := range []*exec.Cmd{s.wrapped("job", "note:ran"), s.Command(s.In("shims/job"), "note:heavy")} {
		said := s.Start(s.configured(cmd)).Exits(2).Stderr.String()
		require.Contains(t, said, s.In(settingsFile)+": line 1, `budget = 'lots\\x1b[2J'`")
	}
	require.Contains(t, s.Start(s.named(s.mage("form", "RunLocked", "note:ran"))).Exits(1).Stderr.String(), s.In(settingsFile))
	require.Empty(t, s.Read("log"))

	for _, cmd := range []*exec.Cmd{
		locktest.With(s.configured(s.wrapped("true")), "CI=true"),
		s.wrapped("env", "HEAVY_LOCK_CONFIG="+s.In(settingsFile), "heavy-lock", "--", "true"),
		s.configured(s.Command(s.In("shims/job"), "note:light")),
	} {
		require.Empty(t, s.Start(cmd).Exits(0).Stderr.String())
	}
}

func TestOddFiles(t *testing.T) {
	s := parallel(t)
	s.Write("dotfiles/real.toml", "later = 1")
	s.Run("sh", "-c", `mkdir -p config/heavy-lock && ln -s "$PWD/dotfiles/real.toml" "$0" && mkfifo fifo`, settingsFile)
	require.Equal(t, "heavy-lock: "+s.In(settingsFile)+" has keys that this build does not know: later\n",
		s.Start(s.configured(s.wrapped("true"))).Exits(0).Stderr.String())

	s.chmod(s.In("dotfiles"), 0)
	defer s.chmod(s.In("dotfiles"), 0o777)
	require.Contains(t, s.Start(s.configured(s.asUser("true"))).Exits(0).Stderr.String(), "if a sandbox hides it")
	require.Contains(t, s.Start(s.named(s.asUser("true"))).Exits(2).Stderr.String(), "permission denied")
	for _, endless := range []string{"fifo", "/dev/zero"} {
		require.Contains(t, s.Start(locktest.With(s.wrapped("true"), "HEAVY_LOCK_CONFIG="+endless)).Exits(2).Stderr.String(), "not a regular file")
	}
}

func TestStatusSaysWhyAHolderRunsAlone(t *testing.T) {
	for why, holder := range map[string]func(s sandbox) *exec.Cmd{
		"it has one slot, since neither":       func(s sandbox) *exec.Cmd { return s.wrapped() },
		"it has one slot, by HEAVY_LOCK_SLOTS": func(s sandbox) *exec.Cmd { return locktest.With(s.wrapped(), "HEAVY_LOCK_SLOTS=1") },
		"it has one slot, by its settings":     func(s sandbox) *exec.Cmd { return s.configured(s.wrapped()) },
		"it asked to, with --alone":            func(s sandbox) *exec.Cmd { return sharing(s.Command("heavy-lock", "--alone", "--")) },
		"a rule under [needs]":                 func(s sandbox) *exec.Cmd { return sharing(s.configured(s.wrapped("env"))) },
		"it is from another implementation":    func(s sandbox) *exec.Cmd { return s.Command("literalpeer", "--") },
	} {
		t.Run(why, func(t *testing.T) {
			s := parallel(t, "literalpeer")
			s.Write(settingsFile, "slots = 1\n[needs]\nenv = 'alone'")
			s.holding(holder(s))
			require.Contains(t, s.Start(sharing(s.Command("heavy-lock", "--status"))).Exits(0).Stdout.String(), "\nthe holder runs alone\n"+why)
		})
	}
}

func TestStatusSaysWhoseLimitsBind(t *testing.T) {
	s := parallel(t)
	roomy := s.holding(s.needing("1M"))
	s.holding(s.needing("1M"))
	require.NotContains(t, s.status(), "differ")
	strict := s.holding(locktest.With(s.needing("1M"), "HEAVY_LOCK_SLOTS=3", "HEAVY_LOCK_BUDGET=500M"))
	s.waiting(s.wrapped("true"))
	shown := s.status()
	require.Contains(t, shown, "\nthe first in line must run alone\nit has one slot, since neither")
	require.Contains(t, shown, fmt.Sprintf("\nthe runs differ in their slots: pid %d has 3, which binds, and pid %d has 4\n", strict.PID, roomy.PID))
	require.Contains(t, shown, fmt.Sprintf("\nthe runs differ in their budgets: pid %d has 500 MiB, which binds", strict.PID))
}

func TestStatusUnderCI(t *testing.T) {
	s := parallel(t)
	require.NotContains(t, s.status(), "CI")
	require.Contains(t, s.Start(locktest.With(s.Command("heavy-lock", "--status"), "CI=1")).Exits(0).Stdout.String(), "commands from here skip the lock")
}

type total struct {
	Command, Folder string
	NeedBytes       *int64
	OthersWaitedMs  int64
}

func (s sandbox) summary() (all []total) {
	out := s.Start(s.configured(s.Command("heavy-lock", "--history", "--summary", "--json"))).Exits(0).Stdout.String()
	for lines := json.NewDecoder(strings.NewReader(out)); lines.More(); {
		var each total
		require.NoError(s.T, lines.Decode(&each))
		all = append(all, each)
	}
	return all
}

func TestTheSummaryChargesAWaitThatGaveUp(t *testing.T) {
	s := parallel(t)
	s.Write(settingsFile, "[needs]\nsh = '3G'")
	holder := s.holder()
	s.Start(s.Command("heavy-lock", "--timeout", "200ms", "--", "true")).Exits(75)
	holder.Finish()
	require.Len(t, s.entries(), 1)
	hog := s.summary()[0]
	require.Greater(t, hog.OthersWaitedMs, int64(0))
	require.EqualValues(t, 3<<30, *hog.NeedBytes)
}

func TestTheSummaryNamesTheRepositoryOfAWorktreeThatIsGone(t *testing.T) {
	s := parallel(t, "git")
	s.Run("sh", "-c", `git init -q api && cd api && git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m start &&
		git worktree add -q ../agent-1 && mkdir ../agent-1/web`)
	s.Start(s.in("agent-1/web", s.wrapped("true"))).Exits(0)
	require.NoError(t, os.RemoveAll(s.In("agent-1")))
	require.Equal(t, s.In("api/web"), s.summary()[0].Folder)
}

func TestABadSettingDoesNotHideTheStatus(t *testing.T) {
	s := parallel(t)
	s.holder()
	s.Write(settingsFile, "slots = many")
	for _, cmd := range []*exec.Cmd{s.configured(s.Command("heavy-lock", "--status")), locktest.With(s.Command("heavy-lock", "--status"), "HEAVY_LOCK_SLOTS=many")} {
		p := s.Start(cmd).Exits(0)
		require.Contains(t, p.Stdout.String(), holderCommand)
		require.Contains(t, p.Stderr.String(), "many")
	}
}
