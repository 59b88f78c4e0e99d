//go:build !linux

package proctree

import "time"

// Only Linux adopts orphans, is searched for marks, gives exact readings, or can have a /proc from
// another namespace.

func everyPID() []int                         { return nil }
func reapedCPU() time.Duration                { return 0 }
func hasMark(int, string) (has, settled bool) { return false, true }
func readExactly(int) (exactFigures, bool)    { return exactFigures{}, false }
func visiblePID(pid int) int                  { return pid }
