package memory

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

const maxrssUnit = 1

// AvailableIsExact is false: macOS compresses and swaps to keep little memory free,
// so a low figure does not mean that memory is running out.
const AvailableIsExact = false

// Total returns the machine's memory.
func Total() int64 { return sysctl("hw.memsize") }

// Available returns the memory that is free, cached or purgeable, or 0 in a
// sandbox that hides it. kern.memorystatus_level will not do: it counts active pages.
func Available() int64 {
	pages := sysctl("vm.page_free_count") + sysctl("vm.page_pageable_external_count") + sysctl("vm.page_purgeable_count")
	return pages * sysctl("vm.pagesize") // under Rosetta, a process's own pages are smaller
}

// sysctl reads a number of either width, or 0.
func sysctl(name string) int64 {
	raw, _ := unix.SysctlRaw(name)
	return int64(binary.LittleEndian.Uint64(append(raw, make([]byte, 8)...)))
}
