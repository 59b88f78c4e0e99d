package acquire

import (
	"context"
	"os"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/proc"
)

const (
	// quickPoll is how often the first in line checks on a holder that is about to
	// be gone, or on another implementation's, which rings no bell.
	quickPoll = 20 * time.Millisecond
	// unwatchedPoll is how often it checks on one whose process it cannot watch.
	unwatchedPoll = 100 * time.Millisecond
)

// A sleeper passes the time between a run's attempts. Most waiters just wait for
// their bell. But a holder that dies rings none, and nor does another
// implementation, so the first in line also watches the holder.
type sleeper struct {
	lock *lock.Lock
	bell line.Bell // what ended the last sleep

	// Whether this run is first in line, and behind which holder that was worked out.
	first       bool
	firstBehind *record.Holder

	watched *record.Holder
	died    context.Context // ends with watched's process; nil if that cannot be watched
	unwatch func()
}

// sleep pauses for d, or until there is a reason to look at the lock again. view is
// what the last look showed.
func (s *sleeper) sleep(ctx context.Context, ticket *line.Ticket, view lock.View, d time.Duration) {
	if view.Holder != nil && s.isFirst(ticket, view.Holder) {
		s.bell = s.sleepAsFirst(ctx, ticket, view, d)
	} else {
		s.bell = ticket.Sleep(ctx, d)
	}
	if s.bell != line.NoBell {
		s.firstBehind = nil // the line may have changed
	}
}

// takeBell returns the bell that ended the last sleep, and forgets it.
func (s *sleeper) takeBell() line.Bell {
	bell := s.bell
	s.bell = line.NoBell
	return bell
}

// isFirst reports whether the ticket is first in line. It walks the line once for
// each holder and each bell, and not on every poll.
func (s *sleeper) isFirst(ticket *line.Ticket, holder *record.Holder) bool {
	if !s.firstBehind.Is(holder.ID) {
		s.firstBehind = holder
		s.first = ticket.IsFirst()
	}
	return s.first
}

// sleepAsFirst is a sleep that also ends when the holder's process does.
func (s *sleeper) sleepAsFirst(ctx context.Context, ticket *line.Ticket, view lock.View, d time.Duration) line.Bell {
	s.watch(view.Holder)
	if s.died == nil {
		return s.sleepUntilReleased(ctx, ticket, view, min(d, unwatchedPoll))
	}
	if s.died.Err() == nil {
		whileAlive, cancel := context.WithCancel(ctx)
		defer cancel()
		stop := context.AfterFunc(s.died, cancel)
		defer stop()
		if bell := s.sleepUntilReleased(whileAlive, ticket, view, d); bell != line.NoBell {
			return bell
		}
	}
	// A holder that has died without releasing leaves a command that needs a
	// moment to die too.
	if s.died.Err() != nil && (view.Gated || s.lockFileExists()) {
		return ticket.Sleep(ctx, min(d, quickPoll))
	}
	return line.NoBell
}

// sleepUntilReleased waits for the bell. Behind a holder that has no gate, and so
// will ring none, it also ends when the lock file goes.
func (s *sleeper) sleepUntilReleased(ctx context.Context, ticket *line.Ticket, view lock.View, d time.Duration) line.Bell {
	if view.Gated {
		return ticket.Sleep(ctx, d)
	}
	deadline := time.Now().Add(d)
	for ctx.Err() == nil && time.Now().Before(deadline) {
		bell := ticket.Sleep(ctx, min(d, quickPoll))
		if bell != line.NoBell || !s.lockFileExists() {
			return bell
		}
	}
	return line.NoBell
}

func (s *sleeper) lockFileExists() bool {
	_, err := os.Lstat(s.lock.Path())
	return err == nil
}

// watch makes s.died follow a holder's process, unless it does already. A shared
// hold keeps its id when its keeper is replaced, so the pid is compared too.
func (s *sleeper) watch(holder *record.Holder) {
	if s.watched.Is(holder.ID) && s.watched.PID == holder.PID {
		return
	}
	s.stopWatching()
	s.watched = holder
	if s.lock.PIDIsValid(holder) {
		s.died, s.unwatch, _ = proc.Watch(holder.PID)
	}
}

// stopWatching frees what watch took. It must be called when the wait is over.
func (s *sleeper) stopWatching() {
	if s.unwatch != nil {
		s.unwatch()
	}
	s.died = nil
	s.unwatch = nil
}
