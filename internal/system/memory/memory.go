// Package memory says what the machine has, and what the kernel remembers of a
// process's peak. The package proctree measures processes while they run.
//
// Each system supplies Total, Now, kernelPeaks, processorQuota, StartExpendable and Reprieve.
package memory

import (
	"runtime"
	"sync"
)

// Figures are what a system says of the machine's memory at one moment. They judge
// nothing. What a system does not say is zero.
type Figures struct {
	// Available is the bytes that can be taken without swapping. If known, it is at least 1.
	Available int64
	// FreeSwap is how many more the machine can make room for by swapping.
	FreeSwap int64
	// PressureLevel is macOS's own view: 1 is normal, 2 a warning and 4 critical.
	PressureLevel int
}

// A Baseline is the kernel's highest figures for this process and for its children
// at one moment.
type Baseline [2]int64

// NewBaseline returns the figures as they are now.
func NewBaseline() Baseline { return kernelPeaks() }

// Spike returns the highest figure that has risen since the baseline, or 0. It shows a
// peak that fell between two samples.
func (b Baseline) Spike() (bytes int64) {
	for i, peak := range kernelPeaks() {
		if peak > b[i] {
			bytes = max(bytes, peak)
		}
	}
	return bytes
}

// Processors returns how many this process may use: those that it may run on, or its cgroup's
// quota if that is less. It is at least 1.
var Processors = sync.OnceValue(func() float64 { return max(1, min(float64(runtime.NumCPU()), processorQuota())) })
