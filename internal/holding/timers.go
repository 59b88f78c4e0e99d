package holding

import (
	"sync"
	"time"
)

// timers runs a hold's work in the background, with no goroutine while nothing is
// due. Its zero value is ready.
type timers struct {
	mu      sync.Mutex
	all     []*time.Timer
	stopped bool
}

// never is what a repeated function returns when it has no more to do.
const never time.Duration = -1

// repeat calls do after a delay, and again after each delay that do returns, until
// that is never or the timers are stopped. Calls of one do do not overlap.
func (t *timers) repeat(delay time.Duration, do func() (next time.Duration)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stopped {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(delay, func() {
		next := do()
		t.mu.Lock()
		defer t.mu.Unlock()
		if next != never && !t.stopped {
			timer.Reset(next)
		}
	})
	t.all = append(t.all, timer)
}

// after calls do once, after a delay, unless the timers are stopped first.
func (t *timers) after(delay time.Duration, do func()) {
	t.repeat(delay, func() time.Duration {
		do()
		return never
	})
}

// stop cancels every call that has not begun. It does not wait for one that has,
// since that would delay the release: each must be harmless once the hold is over.
func (t *timers) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = true
	for _, timer := range t.all {
		timer.Stop()
	}
}
