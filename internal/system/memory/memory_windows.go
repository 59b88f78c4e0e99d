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

// A memoryStatus is MEMORYSTATUSEX.
type memoryStatus struct {
	size, _                          uint32
	totalPhysical, availablePhysical int64
	_, availableCommit               int64 // ullAvailPageFile, which counts physical memory too
	_                                [3]uint64
}

func readStatus() memoryStatus {
	status := memoryStatus{size: uint32(unsafe.Sizeof(memoryStatus{}))}
	_, _, _ = globalMemory.Call(uintptr(unsafe.Pointer(&status)))
	return status
}

// Total returns the machine's memory.
func Total() int64 { return readStatus().totalPhysical }

// Now returns what is left.
func Now() Figures { return readStatus().figures() }

// figures goes by the commit limit. Windows refuses memory at that limit even while physical
// memory is free, and below it the page file takes what physical memory cannot.
func (s memoryStatus) figures() Figures {
	if s.totalPhysical == 0 { // the call has failed
		return Figures{}
	}
	available := max(1, min(s.availablePhysical, s.availableCommit))
	return Figures{Available: available, FreeSwap: max(0, s.availableCommit-available)}
}
