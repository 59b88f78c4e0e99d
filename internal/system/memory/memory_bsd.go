//go:build unix && !linux && !darwin

package memory

import "golang.org/x/sys/unix"

const maxrssUnit = 1024

// AvailableIsExact is false, since Available is not known here.
const AvailableIsExact = false

// Total returns the machine's memory.
func Total() int64 {
	bytes, _ := unix.SysctlUint64("hw.physmem")
	return int64(bytes)
}

// Available is not known here.
func Available() int64 { return 0 }
