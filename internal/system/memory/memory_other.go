//go:build !linux

package memory

import "math"

// StartExpendable only calls start: this kernel has no score for whom to kill first.
func StartExpendable(start func() error) error { return start() }

// Reprieve has nothing to undo.
func Reprieve(func() []int) {}

func processorQuota() float64 { return math.Inf(1) }
