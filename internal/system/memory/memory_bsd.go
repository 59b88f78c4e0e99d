//go:build unix && !linux && !darwin

package memory

import (
	"os"

	"golang.org/x/sys/unix"
)

// Here a peak is only that of the largest single process.
const maxrssUnit = 1024

func footprint(int) (int64, bool) { return 0, false }

var children = byParent

func self() int { return os.Getpid() }

// Total returns the machine's memory.
func Total() int64 {
	bytes, _ := unix.SysctlUint64("hw.physmem")
	return int64(bytes)
}

// Available is not known here.
func Available() int64 { return 0 }
