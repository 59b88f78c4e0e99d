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
// says so. It returns once the processes are gone and their memory is back, or after
// EndLimit. urgent is called often, with the bytes by which the tree has grown since
// it was asked. A tree that has been sampled is asked at once, by that sample, so
// that should be fresh.
func (t *Tree) End(urgent func(grown int64) bool) {
	began := time.Now()
	if t.members == nil {
		t.Sample()
	}
	lowest := t.bytes
	t.keepDaemons = true
	t.terminate()
	killing := false
	for time.Since(began) < EndLimit {
		time.Sleep(endPoll)
		bytes := t.Sample().Bytes
		if len(t.members) == 0 {
			return
		}
		// From the lowest, or workers that end would hide one that grows.
		lowest = min(lowest, bytes)
		// With the group gone, nobody is left who was asked.
		unasked := t.scope.Group != 0 && !t.groupLives()
		killing = killing || unasked || time.Since(began) >= Grace || urgent(bytes-lowest)
		if killing {
			t.kill() // again each time, for what was forked meanwhile
		}
	}
}
