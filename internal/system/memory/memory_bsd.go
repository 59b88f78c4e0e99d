//go:build unix && !linux && !darwin

package memory

import "golang.org/x/sys/unix"

const maxrssUnit = 1024

// Total returns the machine's memory.
func Total() int64 {
	bytes, _ := unix.SysctlUint64("hw.physmem")
	return int64(bytes)
}

// Now has no figure to give here.
func Now() Figures { return Figures{} }
