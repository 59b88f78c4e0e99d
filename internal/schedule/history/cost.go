package history

import (
	"slices"
	"time"
)

// recent is how many successes the usual time goes by.
const recent = 10

// A Cost is what one command's entries say. Its zero value is a stranger's.
type Cost struct {
	Longest  time.Duration // of the successes
	Peak     int64         // failures included
	Measured bool          // a success has a peak

	latest []time.Duration // of the successes
}

// Add counts the command's next entry.
func (c *Cost) Add(e Entry) {
	c.Peak = max(c.Peak, e.Peak)
	if e.Failed() { // it may have been cut short
		return
	}
	held := max(e.Held, time.Millisecond)
	c.Longest = max(c.Longest, held)
	c.Measured = c.Measured || e.Succeeded() && e.Peak > 0
	c.latest = append(c.latest[max(0, len(c.latest)+1-recent):], held)
}

// Usual is the median of the last successes, or 0 if there is none.
func (c Cost) Usual() time.Duration {
	sorted := slices.Sorted(slices.Values(c.latest))
	if n := len(sorted); n > 0 {
		return (sorted[(n-1)/2] + sorted[n/2]) / 2
	}
	return 0
}

// Costs returns what is known of the commands with some keys, by key.
func (s Store) Costs(keys ...int64) map[int64]Cost {
	wanted := map[int64]bool{}
	for _, key := range keys {
		wanted[key] = true
	}
	return costsOf(s, func(key, _ int64) bool { return wanted[key] })
}

func costsOf(s Store, wanted func(key, family int64) bool) map[int64]Cost {
	costs := map[int64]Cost{}
	_ = s.scan(func(line []byte) { // what cannot be read is not known
		if key, family, ok := leadingKeys(line); ok && !wanted(key, family) {
			return
		}
		if e, ok := decode(line); ok && wanted(e.Key, e.Family) {
			cost := costs[e.Key]
			cost.Add(e)
			costs[e.Key] = cost
		}
	})
	return costs
}

// Need is the memory to allow for the command, or 0 if no peak is known.
func (c Cost) Need() int64 { return c.Peak + c.Peak/4 }

// Allow returns a command's cost, and the memory to allow it out of a budget.
func (s Store) Allow(subject Subject, budget int64) (cost Cost, need int64) {
	family := costsOf(s, func(key, family int64) bool { return key == subject.Key || family == subject.Family })
	cost = family[subject.Key]
	if cost.Measured {
		return cost, cost.Need()
	}
	// Two strangers never fit together, but light work fits beside one.
	stranger := budget - budget/4
	// Agents vary their commands, so relatives vouch for one another.
	var relatives int
	var highest int64
	for _, relative := range family {
		if relative.Measured {
			relatives = relatives + 1
			highest = max(highest, relative.Peak)
		}
	}
	if relatives >= 3 {
		stranger = min(stranger, 2*highest)
	}
	return cost, max(stranger, cost.Need())
}
