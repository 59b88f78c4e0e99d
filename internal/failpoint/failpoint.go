// Package failpoint names the moments between a run's file operations, so that
// a test can pause the run there, kill it, or make the operation fail. The
// product sets no observer, and pays one atomic load at each point.
package failpoint

import "sync/atomic"

// An Observer is called, in the run's own goroutine, when the run with an id
// reaches the point with a name. If it returns an error at a [Do], the operation
// is skipped and fails with that error.
type Observer func(id, name string) error

var observer atomic.Pointer[Observer]

// Observe sets the observer of every run in this process.
func Observe(o Observer) { observer.Store(&o) }

// Reach marks a point at which a run can be paused or killed.
func Reach(id, name string) {
	_ = Do(id, name, func() error { return nil })
}

// Do runs an operation that a test may also make fail.
func Do(id, name string, op func() error) error {
	if o := observer.Load(); o != nil {
		if err := (*o)(id, name); err != nil {
			return err
		}
	}
	return op()
}
