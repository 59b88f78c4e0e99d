package memory

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	kernel32      = windows.NewLazySystemDLL("kernel32.dll")
	processMemory = kernel32.NewProc("K32GetProcessMemoryInfo")
	globalMemory  = kernel32.NewProc("GlobalMemoryStatusEx")
)

// Committed returns the private memory that a process has committed, and the most
// that it has had. Both are 0 if they cannot be read.
func Committed(process windows.Handle) (now, peak int64) {
	var counters struct { // PROCESS_MEMORY_COUNTERS
		_    [2]uint32
		_    [6]uintptr
		now  uintptr
		peak uintptr
	}
	_, _, _ = processMemory.Call(uintptr(process), uintptr(unsafe.Pointer(&counters)), unsafe.Sizeof(counters))
	return int64(counters.now), int64(counters.peak)
}

// kernelPeaks has no figure for children: a command's job object gives that.
func kernelPeaks() Baseline {
	_, peak := Committed(windows.CurrentProcess())
	return Baseline{peak}
}

func physical() (total, available int64) {
	status := struct { // MEMORYSTATUSEX
		size, _          uint32
		total, available int64
		_                [5]uint64
	}{size: 64}
	_, _, _ = globalMemory.Call(uintptr(unsafe.Pointer(&status)))
	return status.total, status.available
}

// Total returns the machine's memory.
func Total() int64 {
	total, _ := physical()
	return total
}

// Now gives the memory that can be taken without paging.
func Now() Figures {
	_, available := physical()
	return Figures{Available: available}
}
