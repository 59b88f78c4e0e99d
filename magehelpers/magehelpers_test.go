//go:build unix

package magehelpers_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/magehelpers"
	"github.com/heavylock/heavy-lock/magehelpers/sh"
)

// These tests share the process's one hold, so none is parallel. The package
// e2e drives the helpers through the real mage.

func TestMain(m *testing.M) { locktest.Main(m) }

const id = "HEAVY_PROCESS_LOCK_ID"

func configure(t *testing.T) (locktest.Sandbox, locktest.Output) {
	s := locktest.New(t)
	stderr := locktest.NewOutput(t)
	magehelpers.Configure(heavylock.Options{Path: s.Path, Command: "configured", Stderr: stderr})
	t.Cleanup(func() { magehelpers.Configure(heavylock.Options{}) })
	return s, stderr
}

func TestTheEnvironmentHasTheHoldAndThenTheEarlierValues(t *testing.T) {
	s, _ := configure(t)
	before := os.Environ()
	outer := magehelpers.Hold()
	inner := magehelpers.Hold()
	outer()
	outer()
	require.Equal(t, s.Path, os.Getenv("HEAVY_PROCESS_LOCK"))
	require.Contains(t, s.Read(s.Path), `{"id":"`+os.Getenv(id)+`"`)
	require.Contains(t, s.Read(s.Path), `"command":"configured"`)
	inner()
	require.ElementsMatch(t, before, os.Environ())
	s.RequireClean()
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

func TestALockedCommandAloneGetsTheHold(t *testing.T) {
	configure(t)
	var childs, ours string
	_, err := sh.ExecLocked(nil, writerFunc(func(p []byte) {
		childs = string(p)
		ours = os.Getenv(id)
	}), nil, "printenv", id)
	require.NoError(t, err)
	require.Len(t, childs, 37)
	require.Empty(t, ours)
}

func TestConfigureAppliesFromTheNextHold(t *testing.T) {
	first, _ := configure(t)
	release := magehelpers.Hold()
	second, _ := configure(t)
	require.NoError(t, sh.RunLocked("test", "-f", first.Path, "-a", "!", "-f", second.Path))
	release()
	require.NoError(t, sh.RunLocked("test", "-f", second.Path, "-a", "!", "-f", first.Path))
}

func TestADirectHoldIsJoinedEvenWhileASiblingWaitsForIt(t *testing.T) {
	s, stderr := configure(t)
	sibling := make(chan error)
	require.NoError(t, heavylock.Do(context.Background(), heavylock.Options{Path: s.Path}, func(ctx context.Context) error {
		go func() { sibling <- sh.RunLocked("true") }()
		stderr.Await("waiting for")
		return magehelpers.Do(ctx, func(context.Context) error { return sh.RunLocked("true") })
	}))
	require.NoError(t, <-sibling)
	s.RequireClean()
}

func TestManyCallersComeAndGo(t *testing.T) {
	s, stderr := configure(t)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	var callers sync.WaitGroup
	for i := range 8 {
		callers.Add(1)
		go func() {
			defer callers.Done()
			for range 50 {
				ctx, cancel := context.WithCancel(context.Background())
				if i%2 == 0 {
					go cancel()
				}
				err := magehelpers.Do(ctx, func(context.Context) error {
					assert.Contains(t, s.Read(s.Path), `{"id":"`+os.Getenv(id)+`"`)
					return nil
				})
				cancel()
				if err != nil {
					assert.ErrorIs(t, err, context.Canceled)
					assert.Zero(t, i%2, "another's cancellation ended this wait")
				}
			}
		}()
	}
	callers.Wait()
	require.Empty(t, stderr.String(), "the process never waits for itself")
	s.RequireClean()
}

func ExampleDo() {
	fmt.Println(magehelpers.Do(context.Background(), func(context.Context) error {
		return sh.RunV("echo", "a plain command joins the hold")
	}))
	// Output:
	// a plain command joins the hold
	// <nil>
}

func ExampleHold() {
	defer magehelpers.Hold()()
	fmt.Println("the rest of the target has the lock")
	// Output: the rest of the target has the lock
}

func ExampleSerialDeps() {
	build := func() { fmt.Println("build") }
	test := func() { fmt.Println("test") }
	magehelpers.SerialDeps(build, test)
	// Output:
	// build
	// test
}

func TestParallelCallsThatBringAHoldKeepEachOthersVariables(t *testing.T) {
	s := locktest.New(t)
	t.Setenv("HEAVY_PROCESS_LOCK", s.Path)
	for range 100 {
		require.NoError(t, heavylock.Do(context.Background(), heavylock.Options{}, func(ctx context.Context) error {
			var calls sync.WaitGroup
			for i := range 8 {
				calls.Add(1)
				go func() {
					defer calls.Done()
					assert.NoError(t, magehelpers.Do(ctx, func(context.Context) error {
						for range 50 * i {
							assert.NotEmpty(t, os.Getenv("HEAVY_PROCESS_LOCK_ID"))
							runtime.Gosched()
						}
						return nil
					}))
				}()
			}
			calls.Wait()
			return nil
		}))
		require.Empty(t, os.Getenv("HEAVY_PROCESS_LOCK_ID"))
	}
}

func TestRunSharesTheHoldAndAContextEndsItsWaitForATurn(t *testing.T) {
	s, _ := configure(t)
	first := exec.Command("sh", "-c", `grep -q "$HEAVY_PROCESS_LOCK_ID" "$HEAVY_PROCESS_LOCK" && echo held; cat; exit 7`)
	input, err := first.StdinPipe()
	require.NoError(t, err)
	output := locktest.NewOutput(t)
	first.Stdout = output.File
	result := make(chan error)
	go func() { result <- magehelpers.Run(context.Background(), first) }()
	output.Await("held")

	ctx, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, magehelpers.Run(ctx, exec.Command("touch", s.In("ran"))), context.DeadlineExceeded)
	require.NoFileExists(t, s.In("ran"))

	require.NoError(t, input.Close())
	require.EqualError(t, <-result, "exit status 7")
	require.EqualError(t, magehelpers.Run(context.Background(), first), "exec: already started")
	s.RequireClean()
}

func TestAContextEndsRunsWaitForTheLock(t *testing.T) {
	s, _ := configure(t)
	other, err := heavylock.Acquire(context.Background(), heavylock.Options{Path: s.Path})
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(context.Background(), 50*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, magehelpers.Run(ctx, exec.Command("true")), context.DeadlineExceeded)
	require.NoError(t, other.Release())
	s.RequireClean()
}

func ExampleRun() {
	cmd := exec.CommandContext(context.Background(), "echo", "a command of your own making")
	cmd.Stdout = os.Stdout
	fmt.Println(magehelpers.Run(context.Background(), cmd))
	// Output:
	// a command of your own making
	// <nil>
}
