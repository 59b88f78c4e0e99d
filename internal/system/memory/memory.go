// Package memory says what the machine has, and what the kernel remembers of a
// process's peak. The package proctree measures processes while they run.
//
// Each system supplies Total, Available, AvailableIsExact, highWaterMarks and
// StartExpendable.
package memory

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
