package proctree

import "time"

// A process's cheap figure counts a shared page in full, so eight forks of a process
// seem to use nine times its memory. Its exact figure divides such pages, but takes
// the kernel about 7 ms for each GiB. So exact figures are read only for a tree that
// can share a part that matters, only when it has changed, and within a ration.

// A ration allows exact readings for one part in so many of a tree's life.
const (
	sparing  = 250
	generous = 10
	// firstAllowance lets a young tree be read at once.
	firstAllowance = 100 * time.Millisecond
	// negligible is a share too small to matter in any tree.
	negligible = 16 << 20
)

// sharedPages remembers how much of each process's cheap figure others count too.
// Its zero value is ready.
type sharedPages struct {
	overcounts map[int]overcount
	stale      bool // a process that shares has come or gone since the last exact reading

	began time.Time
	spent time.Duration // on exact readings
	last  time.Duration // on the last of them
}

// An overcount is a process's cheap figure less its exact one, as last known.
type overcount struct {
	bytes        int64
	faultedBytes int64 // the process's, at that time
}

// total returns the bytes that some processes use between them.
func (s *sharedPages) total(members map[int]process, ration int) int64 {
	if s.began.IsZero() {
		s.began = time.Now()
	}
	var cheap, sharedAtMost int64
	for _, p := range members {
		cheap += p.bytes
		sharedAtMost += p.sharedAtMost
	}
	if sharedAtMost < max(negligible, cheap/20) {
		s.overcounts = nil
		return cheap
	}

	s.carryOver(members)
	estimate := s.estimate(members)
	outdated := s.stale || s.copiedAtMost(members) > estimate/20
	// The next reading must fit the ration too, and will cost about what the last did.
	affordable := s.spent+s.last < firstAllowance+time.Since(s.began)/time.Duration(ration)
	if outdated && affordable {
		s.readExactly(members)
		estimate = s.estimate(members)
	}
	return estimate
}

// carryOver forgets the processes that have gone, and guesses at those that are new.
func (s *sharedPages) carryOver(members map[int]process) {
	known := s.overcounts
	s.overcounts = make(map[int]overcount, len(members))
	for pid, p := range members {
		o, isKnown := known[pid]
		if !isKnown {
			// A new fork shares all that it has from its parent, and has not written to since.
			inherited := min(p.sharedAtMost, members[p.parent].bytes)
			o = overcount{bytes: max(0, inherited-p.faultedBytes), faultedBytes: p.faultedBytes}
			s.stale = s.stale || p.sharedAtMost > negligible/16
		}
		s.overcounts[pid] = o
	}
	for pid, o := range known {
		if _, stays := members[pid]; !stays && o.bytes > negligible/16 {
			s.stale = true
		}
	}
}

func (s *sharedPages) estimate(members map[int]process) int64 {
	var sum, largest int64
	for pid, p := range members {
		sum += max(0, p.bytes-s.overcounts[pid].bytes)
		largest = max(largest, p.bytes)
	}
	return max(sum, largest)
}

// copiedAtMost bounds the shared memory that has become private, which no cheap figure shows.
func (s *sharedPages) copiedAtMost(members map[int]process) (bytes int64) {
	for pid, p := range members {
		o := s.overcounts[pid]
		bytes += min(o.bytes, p.faultedBytes-o.faultedBytes)
	}
	return bytes
}

// readExactly replaces the overcounts with what the kernel says. Where that is denied,
// a process keeps its cheap figure.
func (s *sharedPages) readExactly(members map[int]process) {
	began := time.Now()
	defer func() {
		s.last = time.Since(began)
		s.spent += s.last
	}()
	exact := make(map[int]overcount, len(members))
	for pid, p := range members {
		o := overcount{faultedBytes: p.faultedBytes}
		if p.bytes > negligible/16 {
			o.bytes = exactOvercount(pid)
		}
		exact[pid] = o
	}
	// A process that ended meanwhile has left its share to those that were read
	// after it, and so would count twice.
	for pid, p := range members {
		if p.bytes <= negligible/16 {
			continue
		}
		if now, lives := examine(pid); !lives || now.bytes == 0 {
			return
		}
	}
	s.overcounts = exact
	s.stale = false
}
