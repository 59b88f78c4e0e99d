package holding

import (
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/share"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
)

// Release gives the lock back, and must be called once. Even with an error, which
// means that a file could not be removed, the hold is over and the line is woken.
//
// Whatever can wait comes after the bell, so that the next run does not wait for it.
func (h *Hold) Release() error {
	h.timers.stop()
	ended := time.Now()
	h.leaveLine()

	var err error
	if h.Shared() {
		err = h.leaveSharedHold()
	} else {
		err = h.releaseExclusive()
	}
	h.config.Lock.Tidy()
	// The history is a convenience, whose failures --history explains.
	_ = h.config.History.Add(h.entry(ended))
	return err
}

func (h *Hold) releaseExclusive() error {
	err := h.exclusive.Release()
	h.ringReleased()
	share.Of(h.config.Lock.Path()).Tidy()
	return err
}

func (h *Hold) leaveSharedHold() error {
	last, err := h.member.Leave()
	if last {
		h.ringReleased()
		return err
	}
	// The first in line is the likeliest to fit, so ring it before the time that
	// it takes to work out who does.
	h.line().Ring(line.Look)
	h.planner().RingThoseWhoFit(h.record())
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

// entry describes the hold, which ended at a time, for the history.
func (h *Hold) entry(ended time.Time) history.Entry {
	h.mu.Lock()
	defer h.mu.Unlock()
	return history.Entry{
		Subject:   h.config.Subject,
		StartedAt: h.began,
		Waited:    h.began.Sub(h.config.Arrived),
		Held:      ended.Sub(h.began),
		Peak:      h.meter.Peak(),
		ExitCode:  h.exitCode,
	}
}
