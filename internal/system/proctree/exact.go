package proctree

import (
	"maps"
	"slices"
)

// exactFigures are three ways to count one process. Each leaves out the lazy bytes.
type exactFigures struct {
	whole   int64 // with the pages that its forks have too
	share   int64 // with its equal part of each such page
	written int64 // with none of them
	lazy    int64 // given up with MADV_FREE
}

// An examination is one process in the course of [Meter.Confirm].
type examination struct {
	pid     int
	before  process // as the last sample had it
	exact   exactFigures
	isExact bool  // the system gave those figures
	ceiling int64 // the most that the process may count for
	bytes   int64 // what it does count for
}

// Check is [Meter.Confirm] for a caller that may ask again and again. Past its
// ration, it returns the estimate.
func (m *Meter) Check() (bytes int64) {
	if !m.ration.allows(shortageShare) {
		return m.bytes()
	}
	return m.Confirm()
}

// Confirm reads the processes of the last sample exactly, and returns a figure that a
// command may be ended on: they did use that much at one moment. Where the system
// gives no exact reading, a process keeps its estimate.
func (m *Meter) Confirm() (bytes int64) {
	sampled := maps.Clone(m.members)
	all := m.readAllExactly()
	m.lookAgain(all)
	all = slices.DeleteFunc(all, func(e *examination) bool { return !e.isExact })
	for _, e := range all {
		parentBytes := max(sampled[e.before.parent].bytes, m.members[e.before.parent].bytes)
		e.ceiling = ceiling(e.before, m.members[e.pid], parentBytes)
	}
	countEachPageOnce(all)

	m.readings = map[int]reading{}
	for _, e := range all {
		now := m.members[e.pid]
		// What the process has taken since the sample is no reason for a discount.
		discount := max(0, min(e.before.bytes, now.bytes)-e.bytes)
		now.faultedBytes = e.before.faultedBytes // the reading may have missed later faults
		m.readings[e.pid] = reading{process: now, discount: discount, lazy: e.exact.lazy}
		bytes += e.bytes
	}
	for pid := range m.members {
		if _, wasRead := m.readings[pid]; !wasRead {
			bytes += m.estimate(pid)
		}
	}
	return bytes
}

// readAllExactly reads the members, other than tiny ones, one after another.
func (m *Meter) readAllExactly() (all []*examination) {
	var bytes int64
	for pid, p := range m.members {
		if p.bytes > tinyProcess {
			figures, ok := readExactly(pid)
			all = append(all, &examination{pid: pid, before: p, exact: figures, isExact: ok})
			bytes += p.bytes
		}
	}
	m.ration.charge(len(all), bytes)
	return all
}

// lookAgain gives the members that were read their present cheap figures. One that has
// ended gets figures of zero.
func (m *Meter) lookAgain(all []*examination) {
	for _, e := range all {
		now, lives := examine(e.pid)
		if !lives || now.started != e.before.started {
			now = process{started: e.before.started}
		}
		// The time that it has used since is for the next sample to count.
		now.cpu = e.before.cpu
		now.childCPU = e.before.childCPU
		m.members[e.pid] = now
	}
}

// ceiling returns the most that a process may count for, given how it was before and after
// the readings. They take time, in which one process can free memory and another take as
// much. To count both would give a total that never was, so each counts for no more than
// it has at the end.
func ceiling(before, after process, parentBytes int64) int64 {
	// A child of vfork touches next to nothing, and its exact figures are its parent's.
	mayBeVfork := before.forked && before.faultedBytes < tinyProcess
	if mayBeVfork {
		return min(after.bytes, beyondParent(before, parentBytes))
	}
	return after.bytes
}

// countEachPageOnce sets what each process counts for. One that has called exec counts whole,
// and a fork adds only what it has written.
//
// That misses pages which forks share with each other and with no such process, as when
// their parent has ended. The shares of all processes add up to every page once, so what is
// missing is the difference. It goes to the forks.
func countEachPageOnce(all []*examination) {
	var missing int64
	for _, e := range all {
		e.bytes = min(e.ceiling, e.exact.whole)
		if e.before.forked {
			e.bytes = min(e.ceiling, e.exact.written)
		}
		missing += e.share() - e.bytes
	}
	for _, e := range all {
		more := max(0, min(missing, e.share()-e.bytes))
		e.bytes += more
		missing -= more
	}
}

func (e *examination) share() int64 { return min(e.ceiling, e.exact.share) }
