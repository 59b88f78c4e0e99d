package proctree

import (
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/heavylock/heavy-lock/internal/system/memory"
	"github.com/heavylock/heavy-lock/internal/system/proc"
)

// killedCode is the exit code of a process that End has ended, as for KILL on Unix.
const killedCode = 137

var queryJob = windows.NewLazySystemDLL("kernel32.dll").NewProc("QueryInformationJobObject")

func examine(pid int) (process, bool) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return process{}, false
	}
	defer func() { _ = windows.CloseHandle(handle) }()
	if state, _ := windows.WaitForSingleObject(handle, 0); state == windows.WAIT_OBJECT_0 {
		return process{}, false
	}
	var created, exited, kernel, user windows.Filetime
	_ = windows.GetProcessTimes(handle, &created, &exited, &kernel, &user)
	bytes, _ := memory.Committed(handle)
	return process{started: created.Nanoseconds(), cpu: span(kernel) + span(user), bytes: bytes}, true
}

func span(t windows.Filetime) time.Duration {
	return time.Duration(int64(t.HighDateTime)<<32|int64(t.LowDateTime)) * 100
}

// Windows has no such sessions, so nothing is a daemon.

func sessionOf(int, process) int { return 0 }

// newChildLister leaves out the orphans of an earlier process that had the same pid.
func newChildLister() childLister {
	list := listFromTable()
	return func(pid int, p process) (children []int, work int) {
		children, work = list(pid, p)
		return slices.DeleteFunc(children, func(child int) bool {
			state, _ := proc.Stat(child)
			return state.Parent != pid
		}), work
	}
}

// Windows runs a thread that has been starved for some seconds, so its time shows.
func hasRunnableThread(int, process) bool { return false }

func newGroupLister() groupLister { return listJob }

func listJob(job int) (members []int, work int) {
	var list struct { // JOBOBJECT_BASIC_PROCESS_ID_LIST
		_      uint32
		listed uint32
		pids   [2048]uintptr
	}
	if job == 0 { // which would mean this process's own
		return nil, 0
	}
	_, _, _ = queryJob.Call(uintptr(job), windows.JobObjectBasicProcessIdList, uintptr(unsafe.Pointer(&list)), unsafe.Sizeof(list), 0)
	for _, pid := range list.pids[:list.listed] {
		members = append(members, int(pid))
	}
	return members, 1
}

// groupCPU has the time of a job's processes that have ended, which no parent counts here.
func groupCPU(job int) time.Duration {
	var accounting struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		user, kernel windows.Filetime
		_            [4]int64
	}
	if job != 0 { // which would mean this process's own
		_, _, _ = queryJob.Call(uintptr(job), windows.JobObjectBasicAccountingInformation, uintptr(unsafe.Pointer(&accounting)), unsafe.Sizeof(accounting), 0)
	}
	return span(accounting.user) + span(accounting.kernel)
}

func maySignal(int) bool { return true }

// Windows cannot ask a process to end, so both steps end the whole tree.

func (t *Tree) groupLives() bool { return true }
func (t *Tree) terminate()       { t.kill() }

func (t *Tree) kill() {
	if t.isWholeGroup() {
		_ = windows.TerminateJobObject(windows.Handle(t.scope.Group), killedCode)
		return
	}
	for pid := range t.members {
		if handle, err := windows.OpenProcess(windows.PROCESS_TERMINATE, false, uint32(pid)); err == nil {
			_ = windows.TerminateProcess(handle, killedCode)
			_ = windows.CloseHandle(handle)
		}
	}
}
