package proctree

import "time"

// A tree may use one part in quietShare of a processor, and still be quiet. A
// watcher does wake up now and then.
const quietShare = 50

// A Quiet follows how long some trees have had nothing to do.
type Quiet struct {
	// tolerance is how much processor time beyond quietShare ends a quiet spell.
	tolerance time.Duration

	since       time.Time
	sampledAt   time.Time
	cpu         time.Duration // the trees', at that sample
	excess      time.Duration // what they have used beyond their share, of late
	wasRunnable bool          // a process wanted a processor at that sample
}

// NewQuiet is for trees that began at a time. spell is the length of quiet that the caller
// is waiting for, so that a short one is judged more finely.
func NewQuiet(began time.Time, spell time.Duration) Quiet {
	return Quiet{tolerance: min(100*time.Millisecond, spell/20), since: began, sampledAt: began}
}

// Update counts a meter's last sample, which was taken at a time.
func (q *Quiet) Update(taken time.Time, usage Usage, meter *Meter) {
	q.excess = max(0, q.excess+usage.CPU-q.cpu-taken.Sub(q.sampledAt)/quietShare)
	q.cpu = usage.CPU
	q.sampledAt = taken
	if q.excess > q.tolerance {
		q.wasRunnable = false
		q.Restart()
		return
	}

	// Little processor time does not prove that there is nothing to do. A build under nice gets
	// next to none on a busy machine, but is runnable at every look, and a watcher is not. And
	// the time of short-lived children is lost if nobody waits for them, but they are caught at work.
	isRunnable, newChildWorks := meter.runnable()
	if isRunnable && q.wasRunnable || newChildWorks {
		q.Restart()
	}
	q.wasRunnable = isRunnable
}

// Restart ends the quiet spell at the last sample.
func (q *Quiet) Restart() {
	q.excess = 0
	q.since = q.sampledAt
}

// Since returns when the quiet spell began.
func (q *Quiet) Since() time.Time { return q.since }

// For returns how long the spell had lasted at the last sample.
func (q *Quiet) For() time.Duration { return q.sampledAt.Sub(q.since) }
