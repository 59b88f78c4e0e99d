//go:build unix

package memory

import "syscall"

// kernelPeaks returns the most that this process has had, and the most that any
// one descendant had that has been waited for.
func kernelPeaks() (bytes Baseline) {
	for i, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		bytes[i] = Largest(&usage)
	}
	return bytes
}

// Largest returns the largest single process in a command that has been waited
// for. It errs high: it counts mapped files, and starts from the parent's size.
func Largest(usage *syscall.Rusage) int64 { return int64(usage.Maxrss) * maxrssUnit } //nolint:unconvert // 32 bits on some ports
