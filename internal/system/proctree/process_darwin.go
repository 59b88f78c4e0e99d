package proctree

import (
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/heavylock/heavy-lock/internal/system/proc"
)

// The calls of proc_info and their arguments, from XNU's sys/proc_info.h.
const (
	callListPIDs  = 1
	callPIDInfo   = 2
	callPIDRusage = 9
	taskInfo      = 4 // PROC_PIDTASKINFO
	inGroup       = 2 // PROC_PGRP_ONLY
	ofParent      = 6 // PROC_PPID_ONLY
	rusageV1      = 1
)

// rusageInfo is struct rusage_info_v1, from sys/resource.h. Its times are in ticks.
type rusageInfo struct {
	_               [16]byte
	userTime        uint64
	systemTime      uint64
	_               [5]uint64
	physFootprint   int64 // what Activity Monitor shows as Memory
	startTime       int64
	_               uint64
	childUserTime   uint64 // of the children that it has waited for
	childSystemTime uint64
	_               [4]uint64
}

// secondsPerTick is a nanosecond on Intel, and about 42 on Apple's processors. The
// sandboxes of coding agents deny hw.tbfrequency, and allow its 32-bit twin.
var secondsPerTick = sync.OnceValue(func() float64 {
	frequency, err := unix.SysctlUint32("hw.tbfrequency_compat")
	if err != nil || frequency == 0 {
		frequency = 24e6 // the slower clock, by which nothing looks idle too soon
	}
	return 1 / float64(frequency)
})

func fromTicks(ticks uint64) time.Duration {
	return time.Duration(float64(ticks) * secondsPerTick() * float64(time.Second))
}

func examine(pid int) (process, bool) {
	state, err := proc.Stat(pid)
	if pid <= 0 || err == nil && state.Zombie {
		return process{}, false
	}
	// This is denied for another user's process, whose children may still be ours.
	var info rusageInfo
	//nolint:staticcheck // x/sys has no wrapper for this call
	_, _, errno := unix.Syscall6(unix.SYS_PROC_INFO, callPIDRusage, uintptr(pid), rusageV1, 0, uintptr(unsafe.Pointer(&info)), 0)
	return process{
		started:  info.startTime,
		parent:   state.Parent,
		group:    state.Group,
		stopped:  state.Stopped,
		hidden:   errno != 0,
		forked:   state.Forked,
		cpu:      fromTicks(info.userTime + info.systemTime),
		childCPU: fromTicks(info.childUserTime + info.childSystemTime),
		bytes:    info.physFootprint,
	}, err == nil || errno == 0
}

func send(pid int, sig unix.Signal) error { return unix.Kill(pid, sig) }

func groupCPU(int) time.Duration { return 0 }

func sessionOf(pid int, _ process) int {
	session, _ := unix.Getsid(pid)
	return session
}

func listPIDs(kind, of int) (pids []int) {
	var list [2048]int32
	//nolint:staticcheck // x/sys has no wrapper for this call
	size, _, errno := unix.Syscall6(unix.SYS_PROC_INFO, callListPIDs, uintptr(kind), uintptr(of), 0, uintptr(unsafe.Pointer(&list)), unsafe.Sizeof(list))
	if errno != 0 {
		return nil
	}
	for _, pid := range list[:size/4] {
		pids = append(pids, int(pid))
	}
	return pids
}

func newChildLister() childLister {
	return func(pid int, _ process) (children []int, work int) {
		return listPIDs(ofParent, pid), 3 // the kernel walks every process
	}
}

func newGroupLister() groupLister {
	return func(group int) (members []int, work int) { return listPIDs(inGroup, group), 3 }
}

func hasRunnableThread(pid int, _ process) bool {
	var info struct { // struct proc_taskinfo, from sys/proc_info.h
		_       [6]uint64
		_       [10]int32
		running int32 // threads in TH_RUN, which includes those on a run queue
		_       int32
	}
	//nolint:staticcheck // x/sys has no wrapper for this call
	_, _, _ = unix.Syscall6(unix.SYS_PROC_INFO, callPIDInfo, uintptr(pid), taskInfo, 0, uintptr(unsafe.Pointer(&info)), unsafe.Sizeof(info))
	return info.running > 0
}
