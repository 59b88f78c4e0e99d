package holding

import (
	"time"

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
	// silentAfter is how late a member's figures are when it counts as stopped. A
	// stopped run cannot say so itself, and a sandbox may hide its process.
	silentAfter = 3 * time.Second
)

// A monitor samples a hold's work, and acts on what it sees. Only the timer that calls
// tick uses it.
type monitor struct {
	hold     *Hold
	meter    proctree.Meter
	note     note
	idleness idleness
	guard    *guard // nil if the guard is off
}

// A sample is a hold's work at one moment.
type sample struct {
	taken time.Time // just before the first look
	parts []part
	proctree.Usage
}

func newMonitor(h *Hold) *monitor {
	m := &monitor{hold: h, note: note{hold: h}, idleness: newIdleness(h)}
	if h.config.Guard {
		m.guard = newGuard(h, &m.meter, &m.note)
	}
	return m
}

// needsMemory reports whether anyone has a use for the figures. If not, the samples
// serve only to see that the command idles, and are few.
func (m *monitor) needsMemory() bool {
	return m.hold.config.History != "" || m.hold.Shared() || m.guard != nil
}

// firstPause is the time until the first sample.
func (m *monitor) firstPause() time.Duration {
	if m.needsMemory() {
		return 0
	}
	return m.hold.config.Pace.Idle / 6
}

// tick takes one sample, acts on it, and returns the time until the next.
func (m *monitor) tick() time.Duration {
	s := m.sample()
	pause := m.pauseAfter(s)
	activity := record.Activity{Use: s.Bytes, TrustedUntilMs: s.taken.Add(pause + silentAfter).UnixMilli()}
	if since, idle := m.idleness.update(s); idle {
		activity.IdleSinceMs = since.UnixMilli()
	}
	if m.guard != nil {
		return min(pause, m.guard.review(s, activity))
	}
	m.hold.AddPeak(activity.Use)
	m.note.publish(activity)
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
	if m.idleness.quietFor() > quietAfter {
		longest = quietPause
	}
	longest = max(longest, time.Duration(s.Work)*pausePerWork)
	return max(shortestPause, min(time.Since(m.hold.began)/5, longest))
}
