//go:build !linux || portable

package proctree

import "time"

// Only Linux adopts orphans, is searched for marks, or gives exact readings.

func reapedCPU() time.Duration                { return 0 }
func hasMark(int, string) (has, settled bool) { return false, true }
func readExactly(int) (exactFigures, bool)    { return exactFigures{}, false }
