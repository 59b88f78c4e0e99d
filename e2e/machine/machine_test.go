//go:build linux && machine

package machine

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// The tests take turns, since each needs the whole machine.

const cgroups = "/sys/fs/cgroup"

// A desk is the machine with an editor open, which is its largest process.
type desk struct {
	locktest.Sandbox
	editor      *locktest.Process
	killsBefore int
}

func newDesk(t *testing.T) desk { return newDeskWithEditor(t, "350") }

func newDeskWithEditor(t *testing.T, mebibytes string) desk {
	d := desk{Sandbox: locktest.New(t)}
	d.killsBefore = d.kernelKills()
	d.editor = d.Start(d.Command("job", "editor", mebibytes))
	d.editor.Stdout.Await("ready")
	return d
}

func (d desk) kernelKills() int {
	kills, err := strconv.Atoi(regexp.MustCompile(`\noom_kill (\d+)`).FindStringSubmatch(d.Read("/proc/vmstat"))[1])
	require.NoError(d.T, err)
	return kills
}

func (d desk) requireUnharmed() {
	d.T.Helper()
	require.Equal(d.T, d.killsBefore, d.kernelKills(), "the kernel has killed")
	d.editor.Finish()
	d.RequireClean()
}

// locked prepares a job that takes some MiB for each build, with the guard on.
func (d desk) locked(mebibytes int, args ...string) *exec.Cmd {
	cmd := d.Command("heavy-lock", append([]string{"--", "job"}, args...)...)
	return locktest.With(cmd, fmt.Sprint("MIB=", mebibytes), "HEAVY_LOCK_GUARD=1")
}

// This shows that the scene is a real danger, and so that the next test can fail.
func TestWithoutTheGuardTheKernelKillsTheEditor(t *testing.T) {
	d := newDesk(t)
	d.Start(locktest.With(d.locked(400, "workers"), "HEAVY_LOCK_GUARD=0")).Wait()
	d.editor.Exits(locktest.Killed)
	require.Greater(t, d.kernelKills(), d.killsBefore)
}

func TestTheGuardEndsFourGrowingWorkersAndTheEditorLives(t *testing.T) {
	d := newDesk(t)
	said := d.Start(d.locked(400, "workers")).Exits(137).Stderr.String()
	t.Log(said)
	require.Regexp(t, `the machine had only \d+ MiB of \d+ MiB left; it had 4 large processes, so run it with fewer workers, such as 2`, said)
	d.requireUnharmed()
}

func TestFreeingMemoryLetsABuildThatWasEndedSucceed(t *testing.T) {
	d := newDesk(t)
	require.Contains(t, d.Start(d.locked(600, "build")).Exits(137).Stderr.String(), "left; free some memory, or turn the guard off")
	d.requireUnharmed()
	d.Start(d.locked(600, "build")).Exits(0)
}

// withSwap gives the machine its disk of 1 GiB as swap, until the test ends.
func withSwap(t *testing.T) {
	s := locktest.New(t)
	const disk = "/dev/nvme0n1"
	s.Run("busybox", "mkswap", disk)
	s.Run("busybox", "swapon", disk)
	t.Cleanup(func() { require.NoError(t, exec.Command("busybox", "swapoff", disk).Run()) })
}

func TestWithSwapABuildThatFitsIsSparedAndALeakIsEnded(t *testing.T) {
	withSwap(t)
	d := newDeskWithEditor(t, "600")
	d.Start(d.locked(450, "build")).Exits(0)
	require.Contains(t, d.Start(d.locked(1500, "build")).Exits(137).Stderr.String(), "the budget of")
	said := d.Start(locktest.With(d.locked(1800, "build"), "HEAVY_LOCK_BUDGET=1T")).Exits(137).Stderr.String()
	t.Log(said)
	require.Regexp(t, `it used at least 1\.\d GiB, and the machine had only`, said, "what is swapped out counts")
	d.requireUnharmed()
}

func TestAHogThatMayNotBeSignalledIsLeftToFinish(t *testing.T) {
	d := newDesk(t)
	require.NoError(t, os.Chmod("/bin/tests", 0o755|os.ModeSetuid))
	defer func() { require.NoError(t, os.Chmod("/bin/tests", 0o755)) }()
	cmd := locktest.With(d.locked(250, "sudo"), "HEAVY_LOCK_BUDGET=200M")
	require.Empty(t, d.Start(locktest.Unprivileged(cmd)).Exits(0).Stderr.String())
	d.requireUnharmed()
}

func TestAStrangerWithTheCommandsPIDIsSpared(t *testing.T) {
	d := newDesk(t)
	const orphaning = `echo $$ >pid; (until [ -e go ]; do sleep 0.1; done; exec job build) &`
	p := d.Start(locktest.With(d.Command("job", "output", "sh", "-c", orphaning), "MIB=250", "HEAVY_LOCK_GUARD=1", "HEAVY_LOCK_BUDGET=200M"))
	pid := d.AwaitPID("pid")
	var stranger *locktest.Process
	locktest.Eventually(t, "another process has the pid", func() bool {
		d.Write("/proc/sys/kernel/ns_last_pid", strconv.Itoa(pid-1))
		stranger = d.Start(d.Command("busybox", "cat"))
		return stranger.PID == pid
	})
	d.Write("go", "")
	require.Contains(t, p.Exits(0).Stdout.String(), "the guard ended the command")
	stranger.Finish()
}

func TestThreeBuildsThatHaveGrownSucceedByTheirSecondTry(t *testing.T) {
	d := newDesk(t)
	build := func(name string, mebibytes int) *locktest.Process {
		return d.Start(locktest.With(d.locked(mebibytes, "build", name), "HEAVY_LOCK_SLOTS=4"))
	}
	names := []string{"a", "b", "c"}
	for _, name := range names {
		build(name, 40).Exits(0)
	}
	firstTries := map[string]*locktest.Process{}
	for _, name := range names {
		firstTries[name] = build(name, 300)
	}
	// Each that fails is run again at once, as an agent would.
	var retries []*locktest.Process
	locktest.Eventually(t, "each has had a try", func() bool {
		for name, p := range firstTries {
			if !p.Exited() {
				continue
			}
			delete(firstTries, name)
			if p.Wait() != 0 {
				t.Log(name, p.Exits(137).Stderr)
				retries = append(retries, build(name, 300))
			}
		}
		return len(firstTries) == 0
	})
	require.NotEmpty(t, retries, "the three never ran short together")
	for _, retry := range retries {
		retry.Exits(0)
	}
	d.requireUnharmed()
}

func TestACgroupsLimitStandsForTheMachine(t *testing.T) {
	for _, limit := range []string{"memory.max", "memory.high"} {
		t.Run(limit, func(t *testing.T) {
			d := newDesk(t)
			// The limit is on the group above ours, as with systemd's slices.
			limited := cgroups + "/with-" + limit
			require.NoError(t, os.MkdirAll(limited+"/inner", 0o755))
			d.Write(limited+"/"+limit, "400M")
			group, err := os.Open(limited + "/inner")
			require.NoError(t, err)
			defer group.Close()
			inside := func(cmd *exec.Cmd) *locktest.Process {
				cmd.SysProcAttr.UseCgroupFD = true
				cmd.SysProcAttr.CgroupFD = int(group.Fd())
				return d.Start(cmd)
			}

			require.Regexp(t, `\nbudget +300 MiB +default\n`, inside(d.Command("heavy-lock", "--doctor")).Exits(0).Stdout.String())
			inside(d.locked(200, "build")).Exits(0)
			require.Contains(t, inside(d.locked(500, "build")).Exits(137).Stderr.String(), "the budget of 300 MiB was used up")

			// With the editor closed, only the cgroup can run short.
			d.requireUnharmed()
			said := inside(locktest.With(d.locked(500, "build"), "HEAVY_LOCK_BUDGET=1T")).Exits(137).Stderr.String()
			require.Contains(t, said, "of 400 MiB left")
			require.Equal(t, d.killsBefore, d.kernelKills())
		})
	}
}

func TestWatchersThatWakeAreEndedAndNotTheHolder(t *testing.T) {
	d := newDeskWithEditor(t, "200")
	var watchers []*locktest.Process
	for range 3 {
		watcher := d.Start(locktest.With(d.locked(250, "watcher"), "HEAVY_LOCK_IDLE=1"))
		watcher.Stdout.Await("ready")
		watchers = append(watchers, watcher)
	}
	holder := d.Start(locktest.With(d.Command("heavy-lock", "--memory", "200M", "--", "job", "editor", "120"), "HEAVY_LOCK_GUARD=1"))
	holder.Stdout.Await("ready")

	for _, watcher := range watchers {
		require.NoError(t, watcher.Stdin.Close())
	}
	var codes []int
	for _, watcher := range watchers {
		codes = append(codes, watcher.Wait())
	}
	require.Contains(t, codes, 137, "the machine never ran short")
	require.Contains(t, codes, 0, "not all of them had to go")
	holder.Finish()
	d.requireUnharmed()
}
