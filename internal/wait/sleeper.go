package wait

import (
	"context"
	"os"
	"time"

	"github.com/heavylock/heavy-lock/internal/line"
	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/proc"
	"github.com/heavylock/heavy-lock/internal/record"
)

const (
	// glance is how often the first in line checks on a holder that is about to
	// be gone, or on another implementation's, which rings no bell.
	glance = 20 * time.Millisecond
	// peek is how often it checks on one whose process it cannot watch.
	peek = 100 * time.Millisecond
)

// A sleeper passes the time between a run's looks. A holder that dies rings no
// bell, so the first in line watches its process.
type sleeper struct {
	lock   *lock.Lock
	ticket *line.Ticket
	bell   line.Bell // what ended the last sleep

	rankedFor *record.Holder // behind whom first was last worked out
	first     bool

	watched *record.Holder
	ended   context.Context // of the watched process; nil if it cannot be watched
	unwatch func()
}

// sleep pauses for d, or until there is a reason to look again.
func (s *sleeper) sleep(ctx context.Context, d time.Duration, seen lock.View) {
	if seen.Holder == nil || !s.firstBehind(seen.Holder) {
		s.bell = s.ticket.Sleep(ctx, d)
	} else {
		s.keepWatch(ctx, d, seen)
	}
	if s.bell != 0 {
		s.rankedFor = nil
	}
}

func (s *sleeper) keepWatch(ctx context.Context, d time.Duration, seen lock.View) {
	s.watch(seen.Holder)
	switch {
	case s.ended == nil:
		s.doze(ctx, min(d, peek), seen.Gated)
		return
	case s.ended.Err() == nil:
		lives, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.ended, cancel)()
		s.doze(lives, d, seen.Gated)
	}
	if s.bell == 0 && s.ended.Err() != nil && (seen.Gated || s.recorded()) { // its command needs a moment to die too
		s.bell = s.ticket.Sleep(ctx, min(d, glance))
	}
}

// doze sleeps, and behind a holder that has no gate wakes when its file goes.
func (s *sleeper) doze(ctx context.Context, d time.Duration, gated bool) {
	if gated {
		s.bell = s.ticket.Sleep(ctx, d)
		return
	}
	for end := time.Now().Add(d); s.bell == 0 && ctx.Err() == nil && time.Now().Before(end); {
		s.bell = s.ticket.Sleep(ctx, min(d, glance))
		if !s.recorded() {
			return
		}
	}
}

func (s *sleeper) recorded() bool {
	_, err := os.Lstat(s.lock.Path())
	return err == nil
}

func (s *sleeper) watch(holder *record.Holder) {
	if s.watched.Is(holder.ID) && s.watched.PID == holder.PID {
		return
	}
	s.close()
	if s.watched = holder; s.lock.Sees(holder) {
		s.ended, s.unwatch, _ = proc.Watch(holder.PID)
	}
}

func (s *sleeper) close() {
	if s.unwatch != nil {
		s.unwatch()
	}
	s.ended, s.unwatch = nil, nil
}

// leave takes the run out of the line.
func (s *sleeper) leave() {
	s.ticket.Withdraw()
	s.close()
}

// heard returns, once, the bell that ended the last sleep.
func (s *sleeper) heard() (bell line.Bell) {
	bell, s.bell = s.bell, 0
	return bell
}

// firstBehind reports whether this run is first in line. It walks the line
// once for each holder and each bell, not on every poll.
func (s *sleeper) firstBehind(holder *record.Holder) bool {
	if !s.rankedFor.Is(holder.ID) {
		s.rankedFor, s.first = holder, s.ticket.First()
	}
	return s.first
}
