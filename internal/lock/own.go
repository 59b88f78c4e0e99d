package lock

import "sync"

// ownHolds has the id of every record of this process that may be at a lock
// path, from before its link until after its unlink. A record that has this
// process's pid and none of these ids is one that was released.
var ownHolds = idSet{counts: map[string]int{}}

// An idSet counts its ids, since the members of a shared hold all have one.
type idSet struct {
	mu     sync.Mutex
	counts map[string]int
}

func (s *idSet) has(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts[id] > 0
}

func (s *idSet) add(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[id]++
}

func (s *idSet) remove(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[id]--
	if s.counts[id] == 0 {
		delete(s.counts, id)
	}
}

// synchronize is called before a release. The race detector cannot see file
// locks, so this tells it that what the holder did comes before whatever the
// next holder in this process does after its add.
func (s *idSet) synchronize() {
	s.mu.Lock()
	defer s.mu.Unlock()
}
