package memory

import (
	"sync/atomic"
	"time"
)

const (
	quickest = 20 * time.Millisecond
	slowest  = 500 * time.Millisecond
	// restPerRead keeps a large tree's sampling near 0.3% of a core.
	restPerRead = 8 * time.Millisecond
)

// A Meter finds the peak of this process's tree over a stretch of time.
type Meter struct {
	began  time.Time
	before [2]int64
	tree   Tree
	peak   atomic.Int64
}

// NewMeter begins the stretch.
func NewMeter() *Meter {
	return &Meter{began: time.Now(), before: marks()}
}

// Sample measures the tree, and says when to do so next: soon at first, so that
// a short command is seen, and then less often. Calls must not overlap.
func (m *Meter) Sample() (bytes int64, next time.Duration) {
	if m.tree.Root == 0 {
		m.tree.Root = self()
	}
	bytes, work := m.tree.Sample()
	m.Saw(bytes)
	return bytes, max(quickest, min(time.Since(m.began)/5, max(slowest, time.Duration(work)*restPerRead)))
}

// Saw counts a figure that was measured some other way.
func (m *Meter) Saw(bytes int64) {
	for old := m.peak.Load(); bytes > old && !m.peak.CompareAndSwap(old, bytes); {
		old = m.peak.Load()
	}
}

// Peak returns the highest figure, or 0 if there is none. A high-water mark of
// the kernel's that has risen shows a spike that fell between two samples.
func (m *Meter) Peak() int64 {
	for i, mark := range marks() {
		if mark > m.before[i] {
			m.Saw(mark)
		}
	}
	return m.peak.Load()
}
