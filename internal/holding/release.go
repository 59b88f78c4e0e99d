package holding

import (
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/share"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
)

// Release gives the lock back, and must be called once. Even with an error, which
// means that a file could not be removed, the hold is over and the line is woken.
func (h *Hold) Release() error {
	h.timers.stop()
	ended := time.Now()
	h.leaveLine()
	defer h.config.Lock.Tidy()
	if h.Shared() {
		return h.leaveSharedHold(ended)
	}
	return h.releaseExclusive(ended)
}

// releaseExclusive rings the bell first, so that the next run waits for nothing else.
func (h *Hold) releaseExclusive(ended time.Time) error {
	err := h.exclusive.Release()
	h.ringReleased()
	share.Of(h.config.Lock.Path()).Tidy()
	h.remember(ended)
	return err
}

// leaveSharedHold writes the history first, since those who start next take their
// needs from it.
func (h *Hold) leaveSharedHold(ended time.Time) error {
	entry := h.remember(ended)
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
