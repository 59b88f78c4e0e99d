//go:build unix && !linux && !darwin

package proctree

import (
	"syscall"
	"time"
)

// Here no tree is seen, and a peak is only that of the largest single process.

func examine(int) (process, bool)            { return process{}, false }
func sessionOf(int, process) int             { return 0 }
func hasRunnableThread(int, process) bool    { return false }
func groupCPU(int) time.Duration             { return 0 }
func send(pid int, sig syscall.Signal) error { return syscall.Kill(pid, sig) }

func newChildLister() childLister {
	return func(int, process) (children []int, work int) { return nil, 0 }
}

func newGroupLister() groupLister {
	return func(int) (members []int, work int) { return nil, 0 }
}
