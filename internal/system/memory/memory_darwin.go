package memory

import "golang.org/x/sys/unix"

const maxrssUnit = 1

// Total returns the machine's memory.
func Total() int64 {
	bytes, _ := unix.SysctlUint64("hw.memsize")
	return int64(bytes)
}

// Now gives only the pressure, and in a sandbox that denies it nothing. macOS
// compresses and swaps to keep little memory free, so a count of free pages says little.
func Now() Figures {
	level, _ := unix.SysctlUint32("kern.memorystatus_vm_pressure_level")
	return Figures{PressureLevel: int(level)}
}
