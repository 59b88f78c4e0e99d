package holding

import (
	"time"

	"github.com/heavylock/heavy-lock/internal/explain"
	"github.com/heavylock/heavy-lock/internal/failpoint"
	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/share"
	"github.com/heavylock/heavy-lock/internal/lock/steps"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
)

// Release ends the hold, and gives the lock back unless the hold has given way. Even
// with an error, which means that a file could not be removed, the hold is over and the
// line is woken. A second call returns what the first did.
func (h *Hold) Release() error {
	h.monitoring.stop()
	ended := time.Now()
	h.giveLockBack(func() history.Entry { return h.remember(ended) })
	return h.releaseErr
}

// giveWay gives the lock back while the command runs on. Its cost says nothing of the
// next run's, so the history gets no entry.
func (h *Hold) giveWay(idleFor time.Duration) {
	failpoint.Reach(h.config.RunID, "gives way")
	h.giveLockBack(func() history.Entry {
		h.config.Say(explain.GaveWay(idleFor))
		return history.Entry{}
	})
}

// giveLockBack does nothing after its first call. It calls record once, at the point
// where the hold's entry is due.
func (h *Hold) giveLockBack(record func() history.Entry) {
	h.giveBack.Do(func() {
		h.lockTimers.stop()
		h.leaveLine()
		if h.Shared() {
			h.releaseErr = h.leaveSharedHold(record)
		} else {
			h.releaseErr = h.releaseExclusive(record)
		}
		h.limit.Lift()
		steps.Tidy(h.config.Lock.Path())
		h.config.Lock.Tidy()
	})
}

// releaseExclusive rings the bell first, so that the next run waits for nothing else.
func (h *Hold) releaseExclusive(record func() history.Entry) error {
	err := h.exclusive.Release()
	h.ringReleased()
	share.Of(h.config.Lock.Path()).Tidy()
	record()
	return err
}

// leaveSharedHold writes the history first, since those who start next take their
// needs from it.
func (h *Hold) leaveSharedHold(record func() history.Entry) error {
	entry := record()
	last, err := h.member.Leave()
	if last {
		h.ringReleased()
	} else {
		// The first in line is the likeliest to fit, so ring it before the time that
		// it takes to work out who does.
		h.line().Ring(line.Look)
		h.planner().RingThoseWhoFit(h.record())
	}
	// Waiters with this command, or one of its family, may need less or more now.
	if h.config.History != "" && (h.config.NeedGuessed || entry.OutOfMemory) {
		h.planner().RingFront()
	}
	return err
}

// ringReleased tells the first in line that the lock is free, and whether to
// leave it free for a moment, for implementations that only poll.
func (h *Hold) ringReleased() {
	if h.config.Pace.OwesPause(h.record().StartedAt, time.Now()) {
		h.line().Ring(line.ReleasedLong)
	} else {
		h.line().Ring(line.Released)
	}
}

// remember adds the hold, which ended at a time, to the history. That is only a
// convenience, whose failures --history explains.
func (h *Hold) remember(ended time.Time) history.Entry {
	h.mu.Lock()
	entry := history.Entry{
		Subject:     h.config.Subject,
		StartedAt:   h.began,
		Waited:      h.began.Sub(h.config.Arrived),
		Held:        ended.Sub(h.began),
		Peak:        h.peak,
		ExitCode:    h.exitCode,
		OutOfMemory: h.verdict != nil,
		EndedAlone:  h.verdict != nil && h.verdict.alone,
	}
	h.mu.Unlock()
	if entry.OutOfMemory { // a release that knows no such mark must not see a success
		code := ExitOutOfMemory
		entry.ExitCode = &code
	}
	_ = h.config.History.Add(entry)
	return entry
}
