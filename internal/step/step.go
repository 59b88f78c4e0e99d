// Package step names the moments between a run's file operations, so that a
// test can pause the run there, kill it, or make the operation fail. The
// product sets no observer, and pays one atomic load for each step.
package step

import "sync/atomic"

// An Observer hears each step of the run with an id. An error from it stands
// in for the operation of a [Do].
type Observer func(id, name string) error

var observer atomic.Pointer[Observer]

// Observe sets the process's observer.
func Observe(o Observer) { observer.Store(&o) }

// Reach says that a run has come to a step.
func Reach(id, name string) { _ = Do(id, name, func() error { return nil }) }

// Do runs op, unless the observer fails it.
func Do(id, name string, op func() error) error {
	if o := observer.Load(); o != nil {
		if err := (*o)(id, name); err != nil {
			return err
		}
	}
	return op()
}
