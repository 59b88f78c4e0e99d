package proctree

import "time"

const (
	// Grace is how long a tree has between TERM and KILL.
	Grace = 2 * time.Second
	// EndLimit is the longest that End takes.
	EndLimit = 5 * time.Second

	endPoll = 10 * time.Millisecond
)

// End asks the tree to end, and kills all of it after Grace, or as soon as urgent
// says so. It returns once the processes that it may signal are gone, or after
// EndLimit, and reports whether there were any. urgent is called often, with the
// bytes by which the tree has grown since it was asked.
func (t *Tree) End(urgent func(grown int64) bool) (ended bool) {
	began := time.Now()
	t.beginEnding()
	if t.isGone() {
		return false
	}
	lowest := t.cheapBytes()
	t.terminate()
	killing := false
	for time.Since(began) < EndLimit {
		time.Sleep(endPoll)
		t.refresh(newWalk())
		if t.isGone() {
			// One look can miss a process that forks and exits while it is under way.
			t.refresh(newWalk())
		}
		if t.isGone() {
			break
		}
		// From the lowest, or workers that end would hide one that grows.
		bytes := t.cheapBytes()
		lowest = min(lowest, bytes)
		// With the group gone, nobody is left who was asked.
		unasked := t.scope.Group != 0 && !t.groupLives()
		killing = killing || unasked || time.Since(began) >= Grace || urgent(bytes-lowest)
		if killing {
			t.kill() // again each time, for what was forked meanwhile
		}
	}
	return true
}

// beginEnding looks at the tree afresh, and fixes which sessions are its daemons'.
func (t *Tree) beginEnding() {
	orphans := t.withDaemons() // first, so that none is younger than the members
	t.refresh(newWalk())
	t.ending = true
	t.daemonSessions = map[int]bool{}
	for pid, p := range orphans {
		t.daemonSessions[sessionOf(pid, p)] = true
	}
	for pid, p := range t.members {
		delete(t.daemonSessions, sessionOf(pid, p))
	}
}

// isWholeGroup reports whether the tree has a group, of which every process may be signalled.
func (t *Tree) isWholeGroup() bool { return t.scope.Group != 0 && !t.hasOtherRuns }

// isGone reports whether the last look found nothing that could be ended.
func (t *Tree) isGone() bool {
	for pid := range t.members {
		if maySignal(pid) {
			return false
		}
	}
	return true
}

func (t *Tree) cheapBytes() (sum int64) {
	for _, p := range t.members {
		sum += beyondParent(p, t.members[p.parent].bytes)
	}
	return sum
}
