package tether

import (
	"io"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/system/proctree"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

func TestMain(m *testing.M) { locktest.Main(m) }

// The worker has no mark, and loses its parent. So, as in a sandbox on macOS, the
// watchdog can know of it only from the list.
func TestAWatchdogThatCannotFindAWorkerIsToldOfIt(t *testing.T) {
	s := locktest.New(t)
	cmd := exec.Command("sh", "-c", "env -i sleep 600 & echo $! >worker; wait")
	cmd.Dir = s.Dir
	tether := Tether{}.start()
	lists := locktest.NewOutput(t)
	tether.pipe = teeCloser{Writer: io.MultiWriter(tether.pipe, lists), Closer: tether.pipe}
	done := make(chan error)
	go func() { done <- tether.run(cmd, proctree.Unwatched, time.Millisecond) }()

	worker := s.AwaitPID("worker")
	lists.Await(strconv.Itoa(worker))
	shell, err := strconv.Atoi(locktest.Ps(t, "ppid", worker))
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(shell, syscall.SIGKILL))
	require.Error(t, <-done)
	locktest.Eventually(t, "the worker ends", func() bool { return locktest.Ended(t, worker) })
}

type teeCloser struct {
	io.Writer
	io.Closer
}

func TestAWatchdogThatCannotStartIsReported(t *testing.T) {
	cmd := exec.Command("true")
	cmd.Env = []string{"A=1"}
	t.Setenv("PATH", strings.Repeat("x", 1<<20)) // which the watchdog gets, and exec refuses
	var warning error
	_, err := Tether{Warn: func(err error) { warning = err }}.Run(cmd, proctree.Unwatched)
	require.NoError(t, err)
	require.ErrorIs(t, warning, syscall.E2BIG)
}
