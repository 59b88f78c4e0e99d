package proctree

import "time"

// A ration keeps exact readings to a small part of a meter's life. It goes by what a
// reading usually costs, and not by the clock: on a busy machine most of the time is spent
// waiting for a processor, and that must not put off the next reading for minutes.
type ration struct {
	began time.Time
	spent time.Duration
	last  time.Duration // the cost of the last reading
}

// The shares of a processor that exact readings may use.
const (
	routineShare  = 0.004
	shortageShare = 0.1 // while the guard sees memory run short
)

// allows reports whether another reading fits in a share, if it costs what the last one did.
func (r *ration) allows(share float64) bool {
	// A young tree is read whenever it needs to be, since the last reading may have caught
	// it half grown.
	const free = 100 * time.Millisecond
	if r.began.IsZero() {
		r.began = time.Now()
	}
	earned := time.Duration(share * float64(time.Since(r.began)))
	return r.spent < free || r.spent+r.last < free+earned
}

// charge counts a reading of some processes, which have some bytes between them.
func (r *ration) charge(processes int, bytes int64) {
	r.last = time.Duration(processes)*100*time.Microsecond + time.Duration(bytes>>20)*10*time.Microsecond
	r.spent += r.last
}
