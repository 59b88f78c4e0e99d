package proctree

import "time"

// A process's cheap figure is too high in three ways. It counts a shared page in full,
// so eight forks of a process seem to use nine times its memory. A child of vfork has
// its parent's very figure until it calls exec. And it includes what was given up with
// MADV_FREE. An exact reading corrects that, but takes the kernel about 7 ms for each
// GiB. So exact readings are rationed, and between them each one's correction stands.

const (
	// small is a process that is not worth an exact reading.
	small = 1 << 20
	// negligible is an amount of shared memory too small to matter in any tree.
	negligible = 16 << 20
	// fewFaults, in bytes, is more than a child of vfork ever faults in.
	fewFaults = 1 << 20
)

// exactFigures are three ways to count one process. Each leaves out the lazy bytes.
type exactFigures struct {
	whole   int64 // with the pages that its forks have too
	share   int64 // with its equal part of each such page
	written int64 // with none of them
	lazy    int64 // given up with MADV_FREE
}

// A reading is how a process's cheap figure compared with its exact one.
type reading struct {
	process        // as it was then
	discount int64 // the cheap figure less the exact one
	lazy     int64 // the part of discount that it can take again unseen
}

// A ration limits exact readings to one part in so many of a meter's life.
type ration struct {
	began time.Time
	spent time.Duration
	last  time.Duration // on the last reading
}

const (
	sparing  = 250
	generous = 10
	// firstAllowance lets a young tree be read at once.
	firstAllowance = 100 * time.Millisecond

	mostPerProcess = 200 * time.Microsecond
	mostPerMiB     = 15 * time.Microsecond
)

// allows reports whether another reading fits, if it costs what the last one did.
// Within the first allowance any does, since the last may have caught a tree half grown.
func (r *ration) allows(oneIn time.Duration) bool {
	if r.began.IsZero() {
		r.began = time.Now()
	}
	return r.spent < firstAllowance || r.spent+r.last < firstAllowance+time.Since(r.began)/oneIn
}

// charge counts a reading that took so long. What is past the most that it can cost
// was spent waiting for a processor, and must not put off the next one for minutes.
func (r *ration) charge(took time.Duration, read map[int]process) {
	var most time.Duration
	for _, p := range read {
		most += mostPerProcess + mostPerMiB*time.Duration(p.bytes>>20)
	}
	r.last = min(took, most)
	r.spent += r.last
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
	if bytes > 0 || !p.forked || p.bytes <= small {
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

// unseen bounds how far the estimates are too low.
func (m *Meter) unseen() int64 {
	var discounts, changed int64
	for pid, p := range m.members {
		discount := p.bytes - m.estimate(pid)
		discounts += discount
		if r, valid := m.readingOf(pid); valid {
			changed += r.lazy + p.faultedBytes - r.faultedBytes
		} else {
			changed += discount
		}
	}
	for pid, r := range m.readings {
		if _, valid := m.readingOf(pid); !valid { // it has left its pages to its forks
			changed += r.bytes
		}
	}
	return min(discounts, changed)
}

// isOutdated reports whether an exact reading could change the total by a part that matters.
func (m *Meter) isOutdated(estimated Usage) bool {
	doubt := estimated.Unseen
	for pid, p := range m.members {
		r, valid := m.readingOf(pid)
		doubt += max(0, p.mappedBytes-r.mappedBytes)
		if p.forked && !valid { // it may share more with other forks than with its parent
			doubt += m.estimate(pid)
		}
	}
	return doubt > max(negligible, estimated.Bytes/20)
}

// Check is [Meter.Confirm] for a caller that may ask again and again. Past a generous
// ration, it returns the estimate.
func (m *Meter) Check() (bytes int64) {
	if !m.ration.allows(generous) {
		return m.bytes()
	}
	return m.Confirm()
}

// Confirm reads the processes of the last sample exactly, and returns a figure that a
// command may be ended on: they did use that much at one moment. Where the system
// gives no exact reading, a process keeps its estimate.
func (m *Meter) Confirm() (bytes int64) {
	began := time.Now()
	exact := map[int]exactFigures{}
	before := map[int]process{}
	for pid, p := range m.members {
		if p.bytes <= small {
			continue
		}
		before[pid] = p
		if figures, ok := readExactly(pid); ok {
			exact[pid] = figures
		}
	}
	// A process that has ended or shrunk meanwhile may have left its pages, or its
	// room, to one that was read after it. So each counts for no more than it has now.
	for pid, old := range before {
		now, lives := examine(pid)
		if !lives || now.started != old.started {
			now = process{started: old.started}
		}
		now.cpu = old.cpu // which is for the next sample to count
		m.members[pid] = now
	}
	counted := m.apportion(exact, before)
	m.readings = map[int]reading{}
	for pid, p := range m.members {
		exactBytes, wasRead := counted[pid]
		if !wasRead {
			bytes += m.estimate(pid)
			continue
		}
		bytes += exactBytes
		// What it has taken since the sample is no reason for a discount.
		discount := max(0, min(before[pid].bytes, p.bytes)-exactBytes)
		p.faultedBytes = before[pid].faultedBytes // the reading may have missed later ones
		m.readings[pid] = reading{process: p, discount: discount, lazy: exact[pid].lazy}
	}
	m.ration.charge(time.Since(began), before)
	return bytes
}

// apportion returns what each process that was read exactly counts for. One that has
// called exec counts whole, and a fork adds what it has written. Pages that only forks
// have between them are missing from that, and the sum of the shares shows them.
func (m *Meter) apportion(exact map[int]exactFigures, before map[int]process) map[int]int64 {
	counted := map[int]int64{}
	var missing int64
	for pid, figures := range exact {
		p := before[pid]
		most := m.members[pid].bytes
		if p.forked && p.faultedBytes < fewFaults { // the figures may be its parent's own
			parentBytes := max(before[p.parent].bytes, m.members[p.parent].bytes)
			most = min(most, beyondParent(p, parentBytes))
		}
		figures.share = min(most, figures.share)
		exact[pid] = figures
		counted[pid] = min(most, figures.whole)
		if p.forked {
			counted[pid] = min(most, figures.written)
		}
		missing += figures.share - counted[pid]
	}
	for pid, figures := range exact {
		more := max(0, min(missing, figures.share-counted[pid]))
		counted[pid] += more
		missing -= more
	}
	return counted
}
