// Package plan decides who may start, and when. It is pure: it touches no
// file, process or clock, so that tests and properties can drive it alone.
package plan

import "time"

const (
	// recheck is how often a waiter looks while a free lock is another's to take.
	recheck = 250 * time.Millisecond

	// courtesyPause is longer than the one-second poll of other implementations.
	courtesyPause = 1200 * time.Millisecond
)

// Pace is the durations that a wait goes by.
type Pace struct {
	// Poll is how often to look at a held lock.
	Poll time.Duration
	// Remind is how often rule 9's line is repeated.
	Remind time.Duration
	// Patience is how long the lock may stand free before the waiter ahead is
	// taken for paused in a way that cannot be seen: a debugger, a frozen
	// container.
	Patience time.Duration
	// PauseEvery divides the clock into periods. An instant hand-off would starve an
	// implementation that only polls, so after a hold that ran into a new period the
	// lock stays free for a moment. With zero it never does.
	PauseEvery time.Duration
	// HungKnown is the least time after which a command that has succeeded
	// before looks hung.
	HungKnown time.Duration
	// HungUnknown is the time after which any other command does.
	HungUnknown time.Duration
	// Idle is how long a command must use almost no processor time to count as idle.
	Idle time.Duration
	// Stalled is how long a command that looks hung must start no process to count as stalled.
	Stalled time.Duration
}

// UsualPace is the pace of every run outside a test.
func UsualPace() Pace {
	return Pace{
		Poll:        time.Second,
		Remind:      time.Minute,
		Patience:    2 * time.Second,
		PauseEvery:  5 * time.Minute,
		HungKnown:   time.Minute,
		HungUnknown: 15 * time.Minute,
		Idle:        30 * time.Second,
		Stalled:     time.Minute,
	}
}

// OwesPause reports whether pollers are owed a pause after a hold.
func (p Pace) OwesPause(began, ended time.Time) bool {
	return p.PauseEvery > 0 && began.Before(ended.Truncate(p.PauseEvery))
}

// HungAfter returns when a hold starts to look hung, given its command's
// longest success, or 0 for none.
func (p Pace) HungAfter(longest time.Duration) time.Duration {
	if longest == 0 {
		return p.HungUnknown
	}
	return max(3*longest, p.HungKnown)
}

// Seen is what one look told a waiter.
type Seen struct {
	Now   time.Time
	Held  bool
	Ahead string // the first ticket after WaitState.Passed and before this run's, if the lock is free
	Pause bool   // a hold has just been released, and pollers are owed a pause
}

// A Move is what to do next: try for the lock, or sleep and look again.
type Move struct {
	Take  bool
	Sleep time.Duration
}

// A WaitState decides when a run may try for a lock that is free, and is what the
// run remembers between looks. Its zero value, with a Pace, is a run that has
// just arrived.
type WaitState struct {
	Pace
	Passed    string    // this ticket, and those before it, let their turn go by
	BlockedAt time.Time // since when attempts have found a file in use

	ahead     string    // the ticket that the free lock is waiting for
	deadline  time.Time // when to pass it
	passing   bool      // the last move passed a ticket
	notBefore time.Time // the end of a pause for pollers
}

// Next returns the move that follows a look, and what to remember of it.
func (w WaitState) Next(seen Seen) (WaitState, Move) {
	allowance := w.Patience
	if w.passing {
		w.passing = false
		allowance = recheck
	}
	if seen.Held { // the clocks count only while the lock is free
		w.ahead = ""
		w.notBefore = time.Time{}
		w.BlockedAt = time.Time{}
		return w, Move{Sleep: w.Poll}
	}
	if seen.Ahead != "" {
		if seen.Ahead != w.ahead {
			w.ahead = seen.Ahead
			w.deadline = seen.Now.Add(allowance)
		}
		if seen.Now.Before(w.deadline) {
			return w, Move{Sleep: min(w.Poll, recheck)}
		}
		// Passing paused waiters one at a time keeps the rest in order.
		w.Passed = seen.Ahead
		w.passing = true
		return w, Move{}
	}
	if seen.Pause {
		w.notBefore = seen.Now.Add(courtesyPause)
	}
	if seen.Now.Before(w.notBefore) {
		return w, Move{Sleep: w.notBefore.Sub(seen.Now)}
	}
	return w, Move{Take: true}
}

// Blocked returns the move that follows an attempt that found a file in use.
// The sleep doubles each time.
func (w WaitState) Blocked(now time.Time) (WaitState, Move) {
	if w.BlockedAt.IsZero() {
		w.BlockedAt = now
	}
	w.ahead = ""
	w.Passed = "" // those ahead could not have taken the lock either
	return w, Move{Sleep: min(w.Poll, time.Millisecond+now.Sub(w.BlockedAt))}
}
