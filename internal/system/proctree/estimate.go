package proctree

// A sample reads each process's cheap figure, which is too high in three ways. It counts a
// shared page in full, so eight forks of a process seem to use nine times its memory. A child
// of vfork has its parent's very figure until it calls exec. And it includes what was given
// up with MADV_FREE. An exact reading (exact.go) has none of these faults, but is slow. So
// the meter estimates: it takes the cheap figure, less what the last exact reading showed
// to be too much.

// tinyProcess is a size, in bytes, that is not worth any further system call.
const tinyProcess = 1 << 20

// A reading is how a process's cheap figure compared with its exact one.
type reading struct {
	process        // as it was then
	discount int64 // the cheap figure less the exact one
	lazy     int64 // the part of discount that was given up with MADV_FREE
}

// readingOf returns a member's last reading, if that is of the program that it runs now.
func (m *Meter) readingOf(pid int) (r reading, valid bool) {
	r, found := m.readings[pid]
	p, lives := m.members[pid]
	return r, found && lives && r.started == p.started && r.forked == p.forked
}

// estimate returns what a member counts for.
func (m *Meter) estimate(pid int) int64 {
	p := m.members[pid]
	if r, valid := m.readingOf(pid); valid {
		return max(0, p.bytes-r.discount)
	}
	return beyondParent(p, m.sourceBytes(pid))
}

// sourceBytes returns the size of the member that a fork has its pages in common with.
// That is its parent. Of the forks that have lost theirs, the first stands in for it.
func (m *Meter) sourceBytes(pid int) int64 {
	p := m.members[pid]
	bytes := m.members[p.parent].bytes
	if bytes > 0 || !p.forked || p.bytes <= tinyProcess {
		return bytes
	}
	for otherPID, other := range m.members {
		if otherPID < pid && other.forked && m.members[other.parent].bytes == 0 {
			bytes = max(bytes, other.bytes)
		}
	}
	return bytes
}

// beyondParent guesses what a process adds to its parent's bytes: all that it has,
// unless it is a fork, which shares what it has not written.
func beyondParent(p process, parentBytes int64) int64 {
	if !p.forked {
		return p.bytes
	}
	return min(p.bytes, max(0, p.bytes-parentBytes)+p.faultedBytes)
}

// unseen returns the most by which the estimates can be too low. A process can use more
// while its cheap figure stands still: a fork that writes to a shared page gets a copy of it,
// and a page that was given up can be taken again. Either eats into a discount.
func (m *Meter) unseen() int64 {
	var allDiscounts, mayBeEaten int64
	for pid, p := range m.members {
		discount := p.bytes - m.estimate(pid)
		allDiscounts += discount
		if r, valid := m.readingOf(pid); valid {
			mayBeEaten += r.lazy + p.faultedBytes - r.faultedBytes
		} else {
			mayBeEaten += discount // which is only a guess
		}
	}
	for pid, r := range m.readings {
		if _, valid := m.readingOf(pid); !valid { // it has ended, and left its pages to its forks
			mayBeEaten += r.bytes
		}
	}
	return min(allDiscounts, mayBeEaten)
}

// needsExactReading reports whether the estimates may be off by a twentieth, and by 16 MiB.
func (m *Meter) needsExactReading(estimated Usage) bool {
	doubt := estimated.Unseen
	for pid, p := range m.members {
		r, valid := m.readingOf(pid)
		doubt += max(0, p.mappedBytes-r.mappedBytes) // several processes may have mapped the same pages
		if p.forked && !valid {                      // it may share more with other forks than with its parent
			doubt += m.estimate(pid)
		}
	}
	return doubt > max(16<<20, estimated.Bytes/20)
}
