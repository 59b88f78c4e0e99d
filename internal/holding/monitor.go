package holding

import (
	"time"

	"github.com/heavylock/heavy-lock/internal/failpoint"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// The time between samples.
const (
	shortestPause = 20 * time.Millisecond
	usualPause    = 500 * time.Millisecond
	// pausePerWork keeps a large tree's sampling near 0.3% of a core.
	pausePerWork = 8 * time.Millisecond
	// quietPause is for a tree that has used no processor time, and so no more
	// memory, for quietAfter.
	quietPause = time.Second
	quietAfter = 3 * time.Second
	// wantedPoll is how often a hold that would give way looks for a waiter.
	wantedPoll = 200 * time.Millisecond
)

// A monitor samples a hold's work, and acts on what it sees. Only the timer that calls
// tick uses it.
type monitor struct {
	hold     *Hold
	meter    proctree.Meter
	idleness idleness
	guard    *guard // nil if the guard is off

	due     time.Time // when the next sample is
	gaveWay bool
}

// A sample is a hold's work at one moment.
type sample struct {
	taken time.Time // just before the first look
	parts []part

	proctree.Usage
}

func newMonitor(h *Hold) *monitor {
	m := &monitor{hold: h, idleness: newIdleness(h)}
	if h.run.Settings.Guard && h.run.Settings.Budget > 0 {
		m.guard = newGuard(h, &m.meter)
	}
	m.due = time.Now().Add(m.firstPause())
	return m
}

// needsMemory reports whether anyone has a use for the figures. If not, the samples
// serve only to see that the command idles, and are few.
func (m *monitor) needsMemory() bool {
	return m.hold.run.History() != "" || m.hold.Shared() || m.guard != nil || m.gaveWay
}

// firstPause is the time until the first sample.
func (m *monitor) firstPause() time.Duration {
	if m.needsMemory() {
		return 0
	}
	return m.idleness.scaled(m.hold.run.Pace.Idle/6, 4)
}

// tick takes a sample if one is due, acts on it, and returns the time until the next tick.
func (m *monitor) tick() time.Duration {
	// A hold gives way only on a fresh sample, since it may have woken since the last.
	wanted := m.mayGiveWay() && m.isWanted()
	if wanted || !time.Now().Before(m.due) {
		s := m.sample()
		m.idleness.update(s, s.taken.Sub(m.due), &m.meter)
		if m.mayGiveWay() && m.isWanted() {
			m.giveWay(s)
		}
		pause := m.review(s)
		m.due = time.Now().Add(pause)
		failpoint.Reach(m.hold.run.ID, "sampled")
	}
	if m.mayGiveWay() {
		return max(0, min(time.Until(m.due), wantedPoll))
	}
	return max(0, time.Until(m.due))
}

func (m *monitor) mayGiveWay() bool { return !m.gaveWay && m.idleness.reasonToGiveWay() != "" }

// giveWay leaves the lock. From now on a locked command that the work starts takes the lock for
// itself, and its processes are no longer this hold's to count or to end.
func (m *monitor) giveWay(s sample) {
	m.gaveWay = true
	for _, p := range s.parts {
		p.tree.StopAt(m.hold.otherRunsPIDs)
	}
	m.hold.giveWay(s.Bytes, m.idleness.reasonToGiveWay())
}

// isWanted reports whether a run waits for the lock, or one of the hold's steps for a turn.
func (m *monitor) isWanted() bool { return m.hold.othersWait() || m.hold.steps().Waiting() > 0 }

// review tells others of a sample, lets the guard act on it, and returns the time until the next.
func (m *monitor) review(s sample) time.Duration {
	pause := m.pauseAfter(s)
	activity := record.Activity{Use: s.Bytes, TrustedUntilMs: s.taken.Add(pause + silentAfter).UnixMilli()}
	if !m.gaveWay && m.idleness.isNotable() {
		activity.IdleSinceMs = m.idleness.quiet.Since().UnixMilli()
		m.idleness.tellOnce()
	}
	if m.guard != nil {
		return min(pause, m.guard.review(s, activity))
	}
	m.hold.addSample(s.Bytes, s.CPU)
	if !m.hold.Shared() && !m.gaveWay { // nobody plans beside it, and each change makes every waiter parse the gate again
		activity = record.Activity{IdleSinceMs: activity.IdleSinceMs}
	}
	m.hold.publishFigures(activity)
	return pause
}

func (m *monitor) sample() sample {
	s := sample{taken: time.Now(), parts: m.hold.work.parts()}
	var trees []*proctree.Tree
	for _, p := range s.parts {
		trees = append(trees, p.tree)
	}
	s.Usage = m.meter.Sample(trees...)
	return s
}

// pauseAfter is short at first, so that a short command is seen, and grows with the
// hold's age up to what the tree's size allows.
func (m *monitor) pauseAfter(s sample) time.Duration {
	if !m.needsMemory() {
		return m.firstPause()
	}
	longest := usualPause
	if m.idleness.quiet.For() > quietAfter {
		longest = quietPause
	}
	longest = max(longest, time.Duration(s.Work)*pausePerWork)
	return max(shortestPause, min(time.Since(m.hold.began)/5, longest))
}
