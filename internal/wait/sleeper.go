package wait

import (
	"context"
	"os"
	"time"

	"github.com/heavylock/heavy-lock/internal/line"
	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/record"
)

// glance is how often the first in line checks on another implementation's
// holder, which rings no bell.
const glance = 20 * time.Millisecond

// A sleeper passes the time between a run's looks.
type sleeper struct {
	path   string // the lock file
	ticket *line.Ticket

	rung      bool           // the bell ended the last sleep
	rankedFor *record.Holder // behind whom first was last worked out
	first     bool
}

// sleep pauses for d, or until there is a reason to look again.
func (s *sleeper) sleep(ctx context.Context, d time.Duration, seen lock.View) {
	if seen.Holder == nil || seen.Gated || !s.firstBehind(seen.Holder) {
		s.rung = s.ticket.Sleep(ctx, d)
	} else {
		for end := time.Now().Add(d); !s.rung && ctx.Err() == nil && time.Now().Before(end); {
			s.rung = s.ticket.Sleep(ctx, min(d, glance))
			if _, err := os.Lstat(s.path); err != nil {
				break
			}
		}
	}
	if s.rung {
		s.rankedFor = nil
	}
}

// heard reports, once, whether the bell ended the last sleep.
func (s *sleeper) heard() (rung bool) {
	rung, s.rung = s.rung, false
	return rung
}

// firstBehind reports whether this run is first in line. It walks the line
// once for each holder and each bell, not on every poll.
func (s *sleeper) firstBehind(holder *record.Holder) bool {
	if !s.rankedFor.Is(holder.ID) {
		s.rankedFor, s.first = holder, s.ticket.RingAhead("") == ""
	}
	return s.first
}
