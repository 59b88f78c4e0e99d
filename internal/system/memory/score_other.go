//go:build !linux || portable

package memory

// StartExpendable only calls start: this kernel has no score for whom to kill first.
func StartExpendable(start func() error) error { return start() }

// Reprieve has nothing to undo.
func Reprieve(func() []int) {}
