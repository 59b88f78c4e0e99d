// Package rig lets the tests of every layer drive whole runs: holds and waits
// in the test's process, others in child processes, and pauses and failures at
// their steps. No run of a rig leaves a pause for pollers unless its test asks,
// so none depends on where the real clock stands.
package rig

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/acquire"
	"github.com/heavylock/heavy-lock/internal/lock/protocol"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// The names of the variables, as the protocol has them.
const (
	EnvPath = "HEAVY_PROCESS_LOCK"
	EnvID   = "HEAVY_PROCESS_LOCK_ID"
)

// A Sandbox is a lock of the test's own, with ways to use it.
type Sandbox struct{ locktest.Sandbox }

// New returns an empty sandbox.
func New(t *testing.T) Sandbox { return Sandbox{locktest.New(t)} }

// Parallel returns the sandbox of a test that runs beside others.
func Parallel(t *testing.T) Sandbox {
	t.Parallel()
	return New(t)
}

// Env returns a Getenv with only these keys and values. The first of a key wins.
func Env(pairs ...string) func(string) string {
	return func(key string) string {
		for i := 0; i < len(pairs); i += 2 {
			if pairs[i] == key {
				return pairs[i+1]
			}
		}
		return ""
	}
}

// Options names the sandbox's lock, and has these variables besides.
func (s Sandbox) Options(pairs ...string) heavylock.Options {
	return heavylock.Options{Command: "test", Getenv: Env(append(pairs, EnvPath, s.Path)...), Stderr: io.Discard, PollInterval: 10 * time.Millisecond}
}

// Acquire requires a hold, which ends with the test at the latest.
func (s Sandbox) Acquire(ctx context.Context, opts heavylock.Options) *heavylock.Hold {
	s.T.Helper()
	ctx, cancel := context.WithTimeout(ctx, locktest.Patience)
	defer cancel()
	hold, err := heavylock.Acquire(ctx, opts)
	require.NoError(s.T, err)
	s.T.Cleanup(func() { _ = hold.Release() })
	return hold
}

// Hold takes the lock in this process.
func (s Sandbox) Hold() *heavylock.Hold { return s.Acquire(context.Background(), s.Options()) }

// Status inspects the lock.
func (s Sandbox) Status() heavylock.Status {
	s.T.Helper()
	status, err := heavylock.Inspect(context.Background(), s.Options())
	require.NoError(s.T, err)
	return status
}

// Line returns the waiters' commands, joined by spaces.
func (s Sandbox) Line() string {
	var names []string
	for _, w := range s.Status().Waiters {
		names = append(names, w.Command)
	}
	return strings.Join(names, " ")
}

// Busy requires that TryAcquire is refused, and returns the holder it names.
func (s Sandbox) Busy(ctx context.Context, opts heavylock.Options) *heavylock.Holder {
	s.T.Helper()
	_, err := heavylock.TryAcquire(ctx, opts)
	var busy *heavylock.BusyError
	require.ErrorAs(s.T, err, &busy)
	return busy.Holder
}

// Free requires that the lock can be taken now, and is clean afterwards.
func (s Sandbox) Free() {
	s.T.Helper()
	hold, err := heavylock.TryAcquire(context.Background(), s.Options())
	require.NoError(s.T, err)
	require.NoError(s.T, hold.Release())
	s.RequireClean()
}

// Recorded returns what the lock file says.
func (s Sandbox) Recorded() *record.Holder { return record.Decode([]byte(s.Read(s.Path))) }

// AgeReclaimFolder makes the reclaim folder, if there is one, old enough to go.
func (s Sandbox) AgeReclaimFolder() {
	old := time.Now().Add(-protocol.ReclaimExpiry)
	require.NoError(s.T, safefile.UnlessMissing(os.Chtimes(s.Path+".reclaim", old, old)))
}

// Snapshot lists the name, size and time of everything in a folder.
func Snapshot(t *testing.T, folder string) (files []string) {
	require.NoError(t, filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			files = append(files, fmt.Sprint(path, info.Size(), info.ModTime()))
		}
		return err
	}))
	return files
}

// Role prepares the test binary to play a part in another process.
func (s Sandbox) Role(args ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(s.T, err)
	return s.Command(self, args...)
}

// HolderProcess returns a process that holds the lock until its stdin ends.
func (s Sandbox) HolderProcess(name string) *locktest.Process {
	p := s.Start(s.Role("hold", name))
	p.Stdout.Await("held")
	return p
}

// WaiterProcess returns such a process once it has its place in line.
func (s Sandbox) WaiterProcess(name string) *locktest.Process {
	p := s.Start(s.Role("hold", name))
	p.Stderr.Await("waiting for")
	return p
}

// KilledAt runs a process, with these variables, that must die at a step.
func (s Sandbox) KilledAt(step string, env ...string) {
	p := s.Start(locktest.With(s.Role("hold", "doomed"), append(env, "KILL_AT="+step)...))
	_ = p.Stdin.Close()
	p.Exits(locktest.Killed)
}

// An Adjust changes a run before it starts.
type Adjust func(*Run)

// Prepare returns a run that polls quickly, with its steps observed.
func (s Sandbox) Prepare(name string, adjust ...Adjust) *Run {
	r := &Run{Request: newRequest(s.Path, name)}
	r.Pace.Poll = 10 * time.Millisecond
	r.Stderr = io.Discard
	for _, f := range adjust {
		f(r)
	}
	observed.Store(r.ID, r)
	s.T.Cleanup(func() { observed.Delete(r.ID) })
	return r
}

// StartWait starts a wait in this process.
func (s Sandbox) StartWait(name string, adjust ...Adjust) *Wait {
	ctx, cancel := context.WithCancel(context.Background())
	w := &Wait{t: s.T, Stderr: locktest.NewOutput(s.T), Cancel: cancel, done: make(chan struct{})}
	r := s.Prepare(name, append([]Adjust{func(r *Run) { r.Stderr = w.Stderr }}, adjust...)...)
	go func() {
		defer close(w.done)
		w.held, w.err = acquire.NewRun(r.Request).Wait(ctx)
	}()
	s.T.Cleanup(func() {
		cancel()
		<-w.done
		if w.held != nil {
			_ = w.held.Release()
		}
	})
	return w
}

// Queue returns once the waiter has its place behind a holder.
func (s Sandbox) Queue(name string, adjust ...Adjust) *Wait {
	w := s.StartWait(name, adjust...)
	w.Stderr.Await("waiting for pid")
	return w
}

// QueueMany queues waiters that are named by their places, from 0.
func (s Sandbox) QueueMany(n int, adjust ...Adjust) (waiters []*Wait) {
	for i := range n {
		waiters = append(waiters, s.Queue(strconv.Itoa(i), adjust...))
	}
	return waiters
}
