//go:build !linux

package memory

import "math"

func processorQuota() float64 { return math.Inf(1) }
