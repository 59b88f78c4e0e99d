package holding

import (
	"time"

	"github.com/heavylock/heavy-lock/internal/explain"
	"github.com/heavylock/heavy-lock/internal/failpoint"
	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/steps"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
)

// Release ends the hold, and gives the lock back unless the hold has given way. Even
// with an error, which means that a file could not be removed, the hold is over and the
// line is woken. A second call returns what the first did.
func (h *Hold) Release() error {
	h.monitoring.stop()
	ended := time.Now()
	h.giveLockBack(func() { h.remember(ended) })
	return h.releaseErr
}

// giveWay gives the lock back while the command runs on. Its cost says nothing of the
// next run's, so the history gets no entry.
func (h *Hold) giveWay(idleFor time.Duration) {
	failpoint.Reach(h.run.ID, "gives way")
	h.giveLockBack(func() { h.run.Say(explain.GaveWay(idleFor)) })
}

// giveLockBack does nothing after its first call. It calls remember once, at the point
// where the hold's entry is due.
func (h *Hold) giveLockBack(remember func()) {
	h.giveBack.Do(func() {
		h.lockTimers.stop()
		h.leaveLine()
		h.releaseErr = h.tenure.release(h, remember)
		steps.Close(h.run.LockFile, h.run.ID)
		h.limit.Lift()
		lock.New(h.run.LockFile).Tidy()
	})
}

// ringReleased tells the first in line that the lock is free, and whether to
// leave it free for a moment, for implementations that only poll.
func (h *Hold) ringReleased() {
	if h.run.Pace.OwesPause(h.tenure.Record().StartedAt, time.Now()) {
		h.line().Ring(line.ReleasedLong)
	} else {
		h.line().Ring(line.Released)
	}
}

// remember adds the hold, which ended at a time, to the history. That is only a
// convenience, whose failures --history explains.
func (h *Hold) remember(ended time.Time) {
	h.mu.Lock()
	entry := history.Entry{
		Subject:     h.run.Subject,
		StartedAt:   h.began,
		Waited:      h.began.Sub(h.run.Note.Since),
		Held:        ended.Sub(h.began),
		Peak:        h.peak,
		ExitCode:    h.exitCode,
		OutOfMemory: h.verdict != nil,
		EndedAlone:  h.verdict != nil && h.verdict.alone,
	}
	h.mu.Unlock()
	if entry.OutOfMemory { // even if a Go program has dealt with the error
		code := ExitOutOfMemory
		entry.ExitCode = &code
	}
	_ = h.run.History().Add(entry)
}
