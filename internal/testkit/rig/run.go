package rig

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// A Run is a request that a test may change, and whose failpoints it may observe.
type Run struct {
	request.Request
	observers []func(step string) error
}

// observed has each Run by its id.
var observed sync.Map

func newRequest(path, name string) request.Request {
	pace := plan.UsualPace()
	pace.PauseEvery = 0
	return request.Request{Options: request.Options{Command: name, Stderr: os.Stderr}, Caller: request.CommandLine, LockFile: path, ID: record.NewID(), Pace: pace}
}

// At calls do each time the run comes to a step. An error fails the step.
func At(step string, do func() error) Adjust {
	return Observe(func(name string) error {
		if name == step {
			return do()
		}
		return nil
	})
}

// Observe calls do at each of the run's steps.
func Observe(do func(step string) error) Adjust {
	return func(r *Run) { r.observers = append(r.observers, do) }
}

// FailOnce fails a step the first time that the run comes to it.
func FailOnce(step string, err error) Adjust {
	return At(step, func() (first error) {
		first = err
		err = nil
		return first
	})
}

// PauseAt holds a run at a step. It returns the run's adjustment, a function
// that waits until it is there, and one that lets it go on.
func PauseAt(t *testing.T, step string) (adjust Adjust, reached, resume func()) {
	there, arrive := context.WithCancel(context.Background())
	released, release := context.WithTimeout(context.Background(), locktest.Patience)
	t.Cleanup(func() { arrive(); release() })
	adjust = At(step, func() error {
		arrive()
		<-released.Done()
		return nil
	})
	return adjust, func() { locktest.Eventually(t, "it reaches "+step, func() bool { return there.Err() != nil }) }, release
}

// NeverPolls leaves a run nothing but the bell.
func NeverPolls(r *Run) {
	r.Pace.Poll = time.Hour
	r.Pace.Remind = time.Hour
}

// Patient keeps a run from passing a waiter that seems paused.
func Patient(r *Run) { r.Pace.Patience = time.Hour }

// Shares lets a run go beside three others. Memory never binds: a member in this
// process counts for all that the other tests use.
func Shares(r *Run) {
	r.Settings.Slots = 4
	r.Settings.Budget = 1 << 40
	r.Memory = 1 << 20
}

// ShareEnv does the same for a process.
var ShareEnv = []string{"HEAVY_LOCK_SLOTS=4", "HEAVY_LOCK_BUDGET=1T"}

func die() {
	self, _ := os.FindProcess(os.Getpid())
	_ = self.Kill()
	time.Sleep(time.Hour)
}

func observe(id, name string) error {
	if name == os.Getenv("KILL_AT") {
		die()
	}
	if r, ok := observed.Load(id); ok {
		for _, do := range r.(*Run).observers {
			if err := do(name); err != nil {
				return err
			}
		}
	}
	return nil
}

// Counter counts how often a run comes to a failpoint. It returns the run's adjustment,
// and a function that waits until the run has come there n more times.
func Counter(t *testing.T, point string) (adjust Adjust, await func(n int64)) {
	var count atomic.Int64
	adjust = At(point, func() error {
		count.Add(1)
		return nil
	})
	return adjust, func(n int64) {
		goal := count.Load() + n
		locktest.Eventually(t, "it reaches "+point, func() bool { return count.Load() >= goal })
	}
}
