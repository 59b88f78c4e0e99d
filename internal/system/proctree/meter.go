package proctree

import (
	"maps"
	"slices"
	"time"
)

// A Meter measures the trees of one hold together, so that a process or a page counts
// once. Its zero value is ready, and it is for one goroutine at a time.
type Meter struct {
	// Rough spares the exact readings, for a caller that has no use for Usage.Bytes.
	Rough   bool
	members map[int]process // of all the trees, at the last sample
	newPIDs []int           // those of members that the sample before did not have
	cpu     time.Duration
	reaped  time.Duration // see reapedCPU

	readings map[int]reading // the last exact one of each process
	ration   ration
}

// Usage is some trees at one moment. All is zero on a system that cannot measure them.
type Usage struct {
	Bytes   int64         // what the machine cannot take back; an estimate between exact readings
	Unseen  int64         // how many more they may use, which only an exact reading would show
	CPU     time.Duration // the processor time that has been seen since the first sample
	Started bool          // a process has been started since the last sample
	Stopped bool          // a signal has stopped one of the processes
	Partial bool          // the system will not say what one of them uses
	Work    int           // about how many files or calls the sample took
}

// Sample looks at the trees afresh. A process that is in two of them belongs to the first.
func (m *Meter) Sample(trees ...*Tree) Usage {
	w := newWalk()
	members := make(map[int]process, len(m.members))
	var groupsCPU, reaped time.Duration
	for _, tree := range trees {
		tree.refresh(w)
		maps.Copy(members, tree.members)
		groupsCPU += groupCPU(tree.scope.Group)
		if tree.scope.Adopted {
			reaped = reapedCPU()
		}
	}
	started := m.countWork(members, reaped)
	usage := m.measure(members)
	usage.Started = started
	usage.CPU = max(m.cpu, groupsCPU)
	usage.Work = w.work
	return usage
}

// countWork adds the processor time since the last sample, and reports whether a process has
// been started meanwhile.
//
// A process that ends leaves its time to the parent that waits for it, so the sum over all of
// them grows by just what was used, even by those that no sample saw. But if nobody waits for
// it, its time drops out of that sum. Then the living processes' own time is the better figure.
func (m *Meter) countWork(members map[int]process, reaped time.Duration) (started bool) {
	var byTheLiving time.Duration
	byAll := reaped - m.reaped
	m.reaped = reaped
	m.newPIDs = nil
	for _, old := range m.members {
		byAll -= old.cpu + old.childCPU
	}
	for pid, p := range members {
		old, known := m.members[pid]
		switch {
		case !known && pid == self(): // its past is not the hold's
			continue
		case !known:
			m.newPIDs = append(m.newPIDs, pid)
		}
		started = started || !known || p.childCPU > old.childCPU
		byTheLiving += max(0, p.cpu-old.cpu)
		byAll += p.cpu + p.childCPU
	}
	m.cpu += max(byTheLiving, byAll)
	return started
}

// runnable reports whether a process of the last sample wants a processor now, and whether
// one that was new in that sample does. It leaves out this process, which is at work asking.
func (m *Meter) runnable() (anyProcess, newProcess bool) {
	wantsProcessor := func(pid int) bool { return pid != self() && hasRunnableThread(pid, m.members[pid]) }
	if slices.ContainsFunc(m.newPIDs, wantsProcessor) {
		return true, true
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(m.members)), wantsProcessor), false
}

func (m *Meter) measure(members map[int]process) (usage Usage) {
	for _, p := range members {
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
