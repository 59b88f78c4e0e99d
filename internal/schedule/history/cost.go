package history

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	// timedRuns is how many of the latest runs the usual time goes by.
	timedRuns = 10
	// weighedRuns is how many the need goes by, so that one bad run is forgotten.
	weighedRuns = 20
)

// A Cost is what one command's entries say. Its zero value is that of a command that
// has not run before.
type Cost struct {
	// Longest is the longest run that did not fail, or 0.
	Longest time.Duration

	times []time.Duration // of the latest runs that did not fail
	loads []float64       // of the same runs, in processors; 0 where that was not measured
	runs  []weighedRun    // the latest, whatever their outcome
	// outgrew is the peak at which the guard ended it, until it next succeeds.
	outgrew int64
}

type weighedRun struct {
	peak       int64
	succeeded  bool
	endedAlone bool
}

// Add counts the command's next entry.
func (c *Cost) Add(e Entry) {
	c.runs = appendLatest(c.runs, weighedRun{peak: e.Peak, succeeded: e.Succeeded(), endedAlone: e.EndedAlone}, weighedRuns)
	switch {
	case e.OutOfMemory:
		c.outgrew = max(c.outgrew, e.Peak, 1)
	case e.Succeeded():
		c.outgrew = 0
		// It could not have succeeded as it was then, so something has changed.
		c.runs = slices.DeleteFunc(c.runs, func(r weighedRun) bool { return r.endedAlone })
	}
	// A failure may have been cut short, and a watcher runs for as long as its user likes.
	if e.Failed() || e.GaveWay {
		return
	}
	held := max(e.Held, time.Millisecond)
	c.Longest = max(c.Longest, held)
	c.times = appendLatest(c.times, held, timedRuns)
	c.loads = appendLatest(c.loads, float64(e.CPU)/float64(held), timedRuns)
}

// appendLatest adds to a list, and drops its oldest to keep it within limit.
func appendLatest[T time.Duration | float64 | weighedRun | []byte](list []T, next T, limit int) []T {
	if len(list) == limit {
		list = slices.Delete(list, 0, 1)
	}
	return append(list, next)
}

// Usual is the median time of the latest runs that did not fail, or 0 if there is none.
func (c Cost) Usual() time.Duration {
	sorted := slices.Sorted(slices.Values(c.times))
	if n := len(sorted); n > 0 {
		return (sorted[(n-1)/2] + sorted[n/2]) / 2
	}
	return 0
}

// Load is how many processors the command keeps busy, or 0 if it has no usual time. It is the
// highest of the latest runs, since that run had the least competition.
//
// If no entry has a processor time, the load is infinite, so that the next run has the
// processors to itself. Otherwise it would learn its load in a crowd, and that would stay too low.
func (c Cost) Load() float64 {
	if len(c.loads) == 0 {
		return 0
	}
	return cmp.Or(slices.Max(c.loads), math.Inf(1))
}

// Measured reports whether a recent run is known to have gone to its end, and has a
// peak. Without one, the peaks are only those of runs that may have been cut short.
func (c Cost) Measured() bool {
	return slices.ContainsFunc(c.runs, func(r weighedRun) bool { return r.succeeded && r.peak > 0 })
}

// peak is the highest of the recent runs, failures included.
func (c Cost) peak() (bytes int64) {
	for _, r := range c.runs {
		bytes = max(bytes, r.peak)
	}
	return bytes
}

// Need is the recent peak with a margin, or 0 if no peak is known.
func (c Cost) Need() int64 { return c.peak() + c.peak()/4 }

// Costs returns what is known of the commands with some keys, by key. What cannot be
// read is not known.
func (s Store) Costs(keys ...int64) map[int64]Cost {
	costs := map[int64]Cost{}
	_ = s.scan(func(line []byte) {
		if key, _, ok := leadingKeys(line); ok && !slices.Contains(keys, key) {
			return
		}
		if e, ok := decode(line); ok && slices.Contains(keys, e.Key) {
			cost := costs[e.Key]
			cost.Add(e)
			costs[e.Key] = cost
		}
	})
	return costs
}
