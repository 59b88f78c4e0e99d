package memory

import (
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/heavylock/heavy-lock/internal/system/proc"
)

var (
	kernel32      = windows.NewLazySystemDLL("kernel32.dll")
	processMemory = kernel32.NewProc("K32GetProcessMemoryInfo")
	globalMemory  = kernel32.NewProc("GlobalMemoryStatusEx")
)

func self() int { return os.Getpid() }

// counters returns the private memory that a process has committed, and the most
// that it has had.
func counters(process windows.Handle) (now, peak int64, ok bool) {
	var c struct { // PROCESS_MEMORY_COUNTERS
		_                           [2]uint32
		_                           [6]uintptr
		pagefileUsage, peakPagefile uintptr
	}
	result, _, _ := processMemory.Call(uintptr(process), uintptr(unsafe.Pointer(&c)), unsafe.Sizeof(c))
	return int64(c.pagefileUsage), int64(c.peakPagefile), result != 0
}

func footprint(pid int) (int64, bool) {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return 0, false
	}
	defer func() { _ = windows.CloseHandle(process) }()
	now, _, ok := counters(process)
	return now, ok
}

// marks has no figure for children: a command's job object gives that.
func marks() [2]int64 {
	_, peak, _ := counters(windows.CurrentProcess())
	return [2]int64{peak}
}

// children leaves out the orphans of an earlier process that had the same pid.
func children() func(int) ([]int, int) {
	below := byParent()
	return func(pid int) ([]int, int) {
		pids, reads := below(pid)
		return slices.DeleteFunc(pids, func(child int) bool {
			state, _ := proc.Stat(child)
			return state.Parent != pid
		}), reads
	}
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

// Available returns the memory that can be taken now without paging.
func Available() int64 {
	_, available := physical()
	return available
}
