package memory

import (
	"encoding/binary"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const maxrssUnit = 1

// The calls of proc_info and their arguments, from XNU's sys/proc_info.h.
const (
	callListPIDs  = 1
	callPIDRusage = 9
	ofParent      = 6
	rusageV0      = 0
)

// footprint returns the figure that Activity Monitor shows as Memory.
func footprint(pid int) (int64, bool) {
	var info struct { // struct rusage_info_v0
		_             [16 + 7*8]byte
		physFootprint int64
		_             [2]uint64
	}
	//nolint:staticcheck // x/sys has no wrapper for this call
	_, _, errno := unix.Syscall6(unix.SYS_PROC_INFO, callPIDRusage, uintptr(pid), rusageV0, 0, uintptr(unsafe.Pointer(&info)), 0)
	return info.physFootprint, errno == 0
}

func children() func(int) ([]int, int) {
	return func(pid int) (pids []int, reads int) {
		var list [2048]int32
		//nolint:staticcheck // x/sys has no wrapper for this call
		size, _, errno := unix.Syscall6(unix.SYS_PROC_INFO, callListPIDs, ofParent, uintptr(pid), 0, uintptr(unsafe.Pointer(&list)), unsafe.Sizeof(list))
		if errno != 0 {
			return nil, 1
		}
		for _, child := range list[:size/4] {
			pids = append(pids, int(child))
		}
		return pids, 3 // the kernel walks every process
	}
}

func self() int { return os.Getpid() }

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
