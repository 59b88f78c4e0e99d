// Package proc reports what the system knows of a process.
//
// Each system supplies exists, watch, Zone, and a source for the rest: /proc on Linux,
// sysctl on macOS, ps on every other Unix, and handles on Windows.
package proc

import (
	"context"
	"errors"
	"iter"
	"math"
	"strings"
	"sync"
	"time"
)

// ErrGone means that no process has the pid. Any other error from this
// package means that the process exists, or may, and could not be examined.
var ErrGone = errors.New("no such process")

// State is what a process is doing at one moment, and where it belongs.
type State struct {
	Parent  int
	Group   int
	Zombie  bool // it has exited, and its parent has not collected it
	Stopped bool // by a signal, as after Ctrl-Z
	Forked  bool // it has not called exec; only macOS says
}

// Stat returns the state of a process.
func Stat(pid int) (State, error) { return ask(pid, state) }

// Started returns when a process began, rounded down to a second.
func Started(pid int) (time.Time, error) { return ask(pid, started) }

// StartTime returns what `LC_ALL=C ps -o lstart= -p pid` prints, trimmed.
// The text is local time, so it depends on this process's TZ. Windows has no
// ps, so there it is the creation time in UTC.
func StartTime(pid int) (string, error) { return ask(pid, startTime) }

// Args returns a process's command line, with its program first.
func Args(pid int) ([]string, error) { return ask(pid, args) }

// Getenv returns a way to read the variables that a process was started with. It
// fails for another user's process, and finds none in Apple's own programs.
func Getenv(pid int) (func(key string) string, error) {
	variables, err := ask(pid, environ)
	return func(key string) string {
		for _, variable := range variables {
			if value, found := strings.CutPrefix(variable, key+"="); found {
				return value
			}
		}
		return ""
	}, err
}

// Gone reports whether it is certain that no process has the pid.
func Gone(pid int) bool {
	// The kernel reads a pid below 1 as a group, and cuts one to 32 bits.
	return pid < 1 || pid > math.MaxInt32 || !exists(pid)
}

// ask puts a question about a process to the system, and turns a failure that its
// end explains into ErrGone.
func ask[T any](pid int, source func(int) (T, error)) (T, error) {
	var none T
	if Gone(pid) {
		return none, ErrGone
	}
	answer, err := source(pid)
	if err != nil && Gone(pid) {
		return none, ErrGone
	}
	return answer, err
}

// Ancestors yields a process's parent, that one's parent, and so on as far as
// they can be examined.
func Ancestors(pid int) iter.Seq[int] {
	return func(yield func(int) bool) {
		child := pid
		for {
			s, err := Stat(child)
			if err != nil || s.Parent < 1 || !yield(s.Parent) {
				return
			}
			child = s.Parent
		}
	}
}

// Namespace identifies this process's pid namespace, or is 0 on a system that
// has none.
var Namespace = sync.OnceValue(namespace)

// Watch returns a context that ends with a process, or with stop. It costs no
// CPU time. It fails where the system cannot watch the process.
func Watch(pid int) (ended context.Context, stop func(), err error) {
	ended, end := context.WithCancel(context.Background())
	cancel, err := ask(pid, func(pid int) (func(), error) { return watch(pid, end) })
	if err != nil {
		end()
		return nil, nil, err
	}
	return ended, func() { cancel(); <-ended.Done() }, nil
}

// Every returns the state of each process that can be examined.
func Every() (map[int]State, error) { return everyState() }
