// Package memory says what the machine has, and what the kernel remembers of a
// process's peak. The package proctree measures processes while they run.
//
// Each system supplies Total, Now, highWaterMarks, StartExpendable and Reprieve.
package memory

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

// A Baseline is the kernel's high-water marks for this process and for its children
// at one moment.
type Baseline [2]int64

// NewBaseline returns the marks as they are now.
func NewBaseline() Baseline { return highWaterMarks() }

// Spike returns the highest mark that has risen since the baseline, or 0. It shows a
// peak that fell between two samples.
func (b Baseline) Spike() (bytes int64) {
	for i, mark := range highWaterMarks() {
		if mark > b[i] {
			bytes = max(bytes, mark)
		}
	}
	return bytes
}
