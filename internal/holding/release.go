package holding

import (
	"errors"
	"time"

	"github.com/heavylock/heavy-lock/internal/failpoint"
	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/record"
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
	h.changing.Lock()
	defer h.changing.Unlock()
	if !h.ended {
		h.ended = true
		h.endTenure(h.currentTenure(), func() { h.remember(ended) })
	}
	return h.releaseErr
}

// giveWay gives the lock back while the command, which uses some bytes, runs on. why is for its user.
func (h *Hold) giveWay(use int64, why string) {
	failpoint.Reach(h.run.ID, "gives way")
	h.changing.Lock()
	defer h.changing.Unlock()
	if h.ended {
		return
	}

	// The new note comes before the release, so that the run is never out of others' sight.
	note := h.run.Note
	note.Since = h.began
	note.Terms = record.Terms{Namespace: note.Terms.Namespace, Masked: note.Terms.Masked, GaveWay: true, Need: use}
	listed, _ := share.GaveWay(h.run.LockFile).Add(h.run.ID, note) // without it, the run is only unseen

	h.mu.Lock()
	withLock := h.tenure
	h.tenure = aside{note: listed, at: time.Now(), use: use}
	h.mu.Unlock()
	h.endTenure(withLock, func() { h.run.Say(why) })
	failpoint.Reach(h.run.ID, "gave way")
}

// endTenure calls remember once, at the point where the hold's entry is due. The caller must
// have h.changing.
func (h *Hold) endTenure(t tenure, remember func()) {
	h.lockTimers.stop()
	h.leaveLine()
	h.releaseErr = errors.Join(h.releaseErr, t.release(h, remember))
	steps.Close(h.run.LockFile, h.run.ID)
	h.limit.Lift()
	share.GaveWay(h.run.LockFile).Tidy()
	lock.New(h.run.LockFile).Tidy()
}

// ringReleased tells the first in line that the lock is free, and whether to
// leave it free for a moment, for implementations that only poll.
func (h *Hold) ringReleased() {
	if h.run.Pace.OwesPause(h.record.StartedAt, time.Now()) {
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
		CPU:         max(h.sampledCPU, h.commandsCPU, time.Millisecond), // each misses some, and 0 would mean unmeasured
		Signalled:   h.cutShort,
	}
	if left, gaveWay := h.tenure.(aside); gaveWay { // others waited for it only until then
		entry.GaveWay = true
		entry.Held = left.at.Sub(h.began)
	}
	h.mu.Unlock()
	if entry.OutOfMemory { // even if a Go program has dealt with the error
		code := ExitOutOfMemory
		entry.ExitCode = &code
	}
	_ = h.run.History().Add(entry)
}
