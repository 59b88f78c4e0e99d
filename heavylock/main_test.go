//go:build unix

package heavylock

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// The test binary doubles as the other processes.
var roles = map[string]func(args []string) error{"hold": holdRole, "contend": contendRole, "witness": witnessRole}

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		if err := roles[os.Args[1]](os.Args[2:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	locktest.Main(m)
}

// holdRole holds the lock as args[0] until stdin ends. It dies at the step
// that KILL_AT names.
func holdRole(args []string) error {
	hold, err := acquire(context.Background(), Options{Command: args[0]}, func(r *run, ctx context.Context) (*Hold, error) {
		r.lock.step = func(name string) {
			if name == os.Getenv("KILL_AT") {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
				time.Sleep(time.Hour)
			}
		}
		return r.wait(ctx)
	})
	if err != nil {
		return err
	}
	fmt.Println("held")
	_, _ = io.Copy(io.Discard, os.Stdin)
	return hold.Release()
}

var background = context.Background()

type sandbox struct{ locktest.Sandbox }

// parallel returns the sandbox of a test that runs beside others.
func parallel(t *testing.T) sandbox {
	t.Parallel()
	return sandbox{locktest.New(t)}
}

func env(pairs ...string) func(string) string {
	return func(key string) string {
		for i := 0; i < len(pairs); i += 2 {
			if pairs[i] == key {
				return pairs[i+1]
			}
		}
		return ""
	}
}

func (s sandbox) options(pairs ...string) Options {
	return Options{Command: "test", Getenv: env(append(pairs, envPath, s.Path)...), Stderr: io.Discard, PollInterval: 10 * time.Millisecond}
}

func (s sandbox) acquire(ctx context.Context, opts Options) *Hold {
	s.T.Helper()
	ctx, cancel := context.WithTimeout(ctx, locktest.Patience)
	defer cancel()
	hold, err := Acquire(ctx, opts)
	require.NoError(s.T, err)
	s.T.Cleanup(func() { _ = hold.Release() })
	return hold
}

func (s sandbox) hold() *Hold { return s.acquire(background, s.options()) }

func (s sandbox) status() Status {
	s.T.Helper()
	status, err := Inspect(background, s.options())
	require.NoError(s.T, err)
	return status
}

// busy requires that TryAcquire is refused, and returns the holder it names.
func (s sandbox) busy(ctx context.Context, opts Options) *Holder {
	s.T.Helper()
	_, err := TryAcquire(ctx, opts)
	var busy *BusyError
	require.ErrorAs(s.T, err, &busy)
	return busy.Holder
}

// free requires that the lock can be taken now, and is clean afterwards.
func (s sandbox) free() {
	s.T.Helper()
	hold, err := TryAcquire(background, s.options())
	require.NoError(s.T, err)
	require.NoError(s.T, hold.Release())
	s.RequireClean()
}

func (s sandbox) role(args ...string) *exec.Cmd {
	self, err := os.Executable()
	require.NoError(s.T, err)
	return s.Command(self, args...)
}

func (s sandbox) holderProcess(name string) *locktest.Process {
	p := s.Start(s.role("hold", name))
	p.Stdout.Await("held")
	return p
}

func (s sandbox) waiterProcess(name string) *locktest.Process {
	p := s.Start(s.role("hold", name))
	p.Stderr.Await("waiting for")
	return p
}

// foreignHolder writes the lock file for a live process, with no gate.
func (s sandbox) foreignHolder(id string, taken time.Time) *locktest.Process {
	p := s.Sleeper()
	s.Write("record", locktest.Record(s.T, id, p.PID, "pnpm test", taken))
	require.NoError(s.T, os.Rename(s.In("record"), s.Path))
	return p
}

func (s sandbox) deadHolder() {
	s.Write(s.Path, locktest.Record(s.T, "dead", locktest.NoPID, "crashed", time.Now()))
}

func (s sandbox) recorded() *Holder { return decodeHolder([]byte(s.Read(s.Path))) }

// A waiter is a wait in this process.
type waiter struct {
	t      *testing.T
	stderr locktest.Output
	cancel context.CancelFunc
	done   chan struct{}
	hold   *Hold
	err    error
}

// neverPolls leaves a run nothing but the bell.
func neverPolls(r *run) { r.poll, r.report.remindEvery = time.Hour, time.Hour }

func (s sandbox) startWait(name string, adjust ...func(*run)) *waiter {
	ctx, cancel := context.WithCancel(background)
	w := &waiter{t: s.T, stderr: locktest.NewOutput(s.T), cancel: cancel, done: make(chan struct{})}
	opts := s.options()
	opts.Command, opts.Stderr = name, w.stderr
	go func() {
		defer close(w.done)
		w.hold, w.err = acquire(ctx, opts, func(r *run, ctx context.Context) (*Hold, error) {
			for _, f := range adjust {
				f(r)
			}
			return r.wait(ctx)
		})
	}()
	s.T.Cleanup(func() {
		cancel()
		if <-w.done; w.hold != nil {
			_ = w.hold.Release()
		}
	})
	return w
}

// queue returns once the waiter has its place behind a holder.
func (s sandbox) queue(name string, adjust ...func(*run)) *waiter {
	w := s.startWait(name, adjust...)
	w.stderr.Await("waiting for pid")
	return w
}

func (w *waiter) ended() bool {
	select {
	case <-w.done:
		return true
	default:
		return false
	}
}

func (w *waiter) result() error {
	w.t.Helper()
	locktest.Eventually(w.t, "the wait ends", w.ended)
	return w.err
}

// served requires that the waiter gets the lock, and releases it.
func (w *waiter) served() {
	w.t.Helper()
	require.NoError(w.t, w.result())
	require.NoError(w.t, w.hold.Release())
}

// pauseAt holds a run at a step. It returns the run's adjustment, a function
// that waits until it is there, and one that lets it go on.
func pauseAt(t *testing.T, step string) (adjust func(*run), reached, resume func()) {
	there, arrive := context.WithCancel(background)
	released, release := context.WithTimeout(background, locktest.Patience)
	t.Cleanup(func() { arrive(); release() })
	adjust = func(r *run) {
		earlier := r.lock.step
		r.lock.step = func(name string) {
			if earlier(name); name == step {
				arrive()
				<-released.Done()
			}
		}
	}
	return adjust, func() { locktest.Eventually(t, "it reaches "+step, func() bool { return there.Err() != nil }) }, release
}
