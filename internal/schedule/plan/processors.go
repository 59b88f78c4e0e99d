package plan

import "time"

// Most heavy commands use every processor already. Running two of them together gains little
// time, and makes each so slow that its tests time out. But a lint of three seconds should not
// wait for a suite of twenty minutes, which it hardly slows.

// processorsSuffice reports whether a job may start beside those that run. With N processors:
//
//  1. The loads of jobs of like length must add up to at most N + ½.
//  2. All loads must add up to at most 2N + ½. Lengths can mislead: a suite that is usually
//     cached looks short, and then runs for a minute.
//
// So two suites that each fill the machine take turns, commands that mostly wait still run
// together, and nothing is slowed much more than twofold.
func processorsSuffice(job Job, running []Job, now time.Time) bool {
	n := job.Processors
	if n == 0 {
		return true
	}
	all := min(job.Load, n)
	alike := all
	for _, other := range running {
		load := min(other.Load, n)
		all += load
		if areAlike(job.Length, max(other.Length, now.Sub(other.Began))) {
			alike += load
		}
	}
	return alike <= n+0.5 && all <= 2*n+0.5
}

// areAlike reports whether neither of two known lengths is more than four times the other.
func areAlike(a, b time.Duration) bool { return a > 0 && a <= 4*b && b <= 4*a }
