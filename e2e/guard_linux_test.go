package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

func init() {
	if filepath.Base(os.Args[0]) == "job" {
		runtime.LockOSThread() // so that its steps run on the first thread
	}
	systemSteps["lazyfree"] = func(string) { must(unix.Madvise(allocated, unix.MADV_FREE)) }
	// The first thread exits, and another takes some MiB and waits.
	systemSteps["headless"] = func(mebibytes string) {
		go func() {
			job([]string{"wait:start", "alloc:" + mebibytes, "wait"})
			os.Exit(0)
		}()
		_, _, _ = unix.Syscall(unix.SYS_EXIT, 0, 0, 0)
	}
}

func TestAProcessThatKeepsStartingChildrenIsSpared(t *testing.T) {
	s := parallel(t)
	s.Start(guarded(s.wrapped("job", "alloc:190", "spawn"))).Exits(0)
	require.Less(t, s.lastPeakMiB(), int64(330), "nor does the history count it twice")
}

func TestAChildOfVforkAddsNothing(t *testing.T) {
	s := parallel(t, "perl")
	// The child goes on in its parent's memory, and never calls exec.
	script := fmt.Sprintf(`vec($filled, 150 << 20, 8) = 1; syscall(%d, %d, 0, 0, 0, 0); mkdir "forked"; sleep 600`,
		unix.SYS_CLONE, unix.CLONE_VM|unix.CLONE_VFORK|int(unix.SIGCHLD))
	p := s.Start(guarded(s.needing("1M", "sh", "-c", `perl -e "$0" & job wait:first alloc:30 wait:second alloc:30 wait`, script)))
	locktest.Eventually(t, "it forks", func() bool { return unix.Access(s.In("forked"), unix.F_OK) == nil })
	s.Write("firstgo", "")
	s.awaitUse(180)
	s.Write("secondgo", "")
	s.awaitUse(210)
	require.InDelta(t, 230, s.usedMiB(), 20, p.Stderr.String())
	p.Signal(syscall.SIGKILL)
}

func TestAProcessWhoseFirstThreadHasExitedCounts(t *testing.T) {
	s := parallel(t)
	p := s.Start(guarded(s.wrapped("job", "headless:300")))
	pid := s.outlives("startpid")
	locktest.Eventually(t, "the thread exits", func() bool { return strings.HasPrefix(locktest.Ps(t, "stat", pid), "Z") })
	s.Write("startgo", "")
	require.Contains(t, p.Exits(137).Stderr.String(), ended)
}

func TestWhatAShellLeftToTheRunIsNotItsCommands(t *testing.T) {
	s := parallel(t, "bash")
	// The sibling moves to a group of its own, and leaves an orphan there too.
	const sibling = `(job wait:move; exec perl -e 'setpgrp; exec @ARGV' sh -c '(job alloc:150 wait:orphan &); exec job alloc:150 wait:sibling') &`
	p := s.Start(guarded(sharing(s.Command("bash", "-c", sibling+
		"exec heavy-lock --memory 1M -- job wait:first alloc:100 wait:second alloc:200 wait"))))
	s.AwaitPID("firstpid")
	s.Write("movego", "")
	others := []int{s.outlives("siblingpid"), s.outlives("orphanpid")}
	s.Write("firstgo", "")
	s.AwaitPID("secondpid")
	s.awaitUse(100)
	require.Empty(t, p.Stderr.String(), "their memory is not charged")
	s.Write("secondgo", "")
	p.Exits(137)
	require.False(t, locktest.Ended(t, others[0]) || locktest.Ended(t, others[1]))
}
