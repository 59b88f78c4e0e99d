package proctree

import (
	"maps"
	"time"
)

// A Meter measures the trees of one hold together, so that a process or a page counts
// once. Its zero value is ready, and it is for one goroutine at a time.
type Meter struct {
	// Rough spares the exact readings, for a caller that has no use for Usage.Bytes.
	Rough   bool
	members map[int]process // of all the trees, at the last sample
	cpu     time.Duration

	readings map[int]reading // the last exact one of each process
	ration   ration
}

// Usage is some trees at one moment. All is zero on a system that cannot measure them.
type Usage struct {
	Bytes   int64         // what the machine cannot take back; an estimate between exact readings
	Unseen  int64         // how many more they may use, which only an exact reading would show
	CPU     time.Duration // the processor time that has been seen since the first sample
	Stopped bool          // a signal has stopped one of the processes
	Partial bool          // the system will not say what one of them uses
	Work    int           // about how many files or calls the sample took
}

// Sample looks at the trees afresh. A process that is in two of them belongs to the first.
func (m *Meter) Sample(trees ...*Tree) Usage {
	w := newWalk()
	members := make(map[int]process, len(m.members))
	var groupsCPU time.Duration
	for _, tree := range trees {
		tree.refresh(w)
		maps.Copy(members, tree.members)
		groupsCPU += groupCPU(tree.scope.Group)
	}
	usage := m.measure(members)
	usage.CPU = max(usage.CPU, groupsCPU)
	usage.Work = w.work
	return usage
}

func (m *Meter) measure(members map[int]process) (usage Usage) {
	for pid, p := range members {
		m.cpu += max(0, p.cpu-m.members[pid].cpu)
		usage.Stopped = usage.Stopped || p.stopped
		usage.Partial = usage.Partial || p.hidden
	}
	m.members = members
	usage.Bytes = m.bytes()
	usage.Unseen = m.unseen()
	if !m.Rough && m.ration.allows(routineShare) && m.needsExactReading(usage) {
		m.Confirm()
		usage.Bytes = m.bytes()
		usage.Unseen = m.unseen()
	}
	usage.CPU = m.cpu
	return usage
}

func (m *Meter) bytes() (sum int64) {
	for pid := range m.members {
		sum += m.estimate(pid)
	}
	return sum
}

// Sizes returns what each process of a tree counted for when it was last measured, by pid.
func (m *Meter) Sizes(tree *Tree) map[int]int64 {
	sizes := make(map[int]int64, len(tree.members))
	for pid := range tree.members {
		sizes[pid] = m.estimate(pid)
	}
	return sizes
}

// Endable returns the bytes that ending a tree would give back, by the last
// measurement. That leaves out processes that this one may not signal, and is 0 for a
// tree of which every process is stopped.
func (m *Meter) Endable(tree *Tree) (bytes int64) {
	runs := false
	for pid, p := range tree.members {
		runs = runs || !p.stopped
		if p.bytes <= tinyProcess || maySignal(pid) { // which spares most of the calls
			bytes += m.estimate(pid)
		}
	}
	if !runs {
		return 0
	}
	return bytes
}

// Inspect measures another process that holds the lock, with its command. Stopped
// says that it, or a child of it, is stopped.
func Inspect(holder int) Usage {
	root, lives := examine(holder)
	if !lives {
		return Usage{}
	}
	w := newWalk()
	w.found[holder] = root
	stopped := root.stopped
	for _, pid := range w.childrenOf(holder, root) {
		// A child in another session is a daemon that the holder has adopted.
		w.add(pid, func(p process) bool { return sessionOf(pid, p) == sessionOf(holder, root) })
		stopped = stopped || w.found[pid].stopped
	}
	return Usage{Bytes: new(Meter).measure(w.found).Bytes, Stopped: stopped}
}
