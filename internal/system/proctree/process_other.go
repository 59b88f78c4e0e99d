//go:build !linux

package proctree

// Only Linux is searched for marks, or can have a /proc from another namespace.

func everyPID() []int        { return nil }
func visiblePID(pid int) int { return pid }
