package winjob

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// A Job is a job object. Only this process has its handle.
type Job windows.Handle

// New returns a job that is armed.
func New() (Job, error) {
	handle, err := windows.CreateJobObject(nil, nil)
	if err == nil {
		err = Job(handle).Arm(true)
	}
	return Job(handle), os.NewSyscallError("CreateJobObject", err)
}

// Arm says whether the job's processes end when its handle is closed. While it is
// armed none may leave it: Git Bash starts every child outside a job that allows that.
func (j Job) Arm(armed bool) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	if armed {
		limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	}
	ok, _, err := setInformation.Call(uintptr(j), windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), unsafe.Sizeof(limits))
	if ok != 0 {
		return nil
	}
	return err
}

// peak returns the most memory that the job has had, or 0 under Wine.
func (j Job) peak() int64 {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	_, _, _ = queryInformation.Call(uintptr(j), windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), unsafe.Sizeof(limits), 0)
	return int64(limits.PeakJobMemoryUsed)
}

// These take their pointers through Call, which keeps them from moving.
var (
	kernel32         = windows.NewLazySystemDLL("kernel32.dll")
	setInformation   = kernel32.NewProc("SetInformationJobObject")
	queryInformation = kernel32.NewProc("QueryInformationJobObject")
	resume           = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")
)

// Run is cmd.Run in a job of its own, and also returns what it has spent.
// What a command leaves running lives on, unless its context ended it.
func Run(cmd *exec.Cmd, watch proctree.Watch) (spent proctree.Spent, err error) {
	attributes := *cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	attributes.CreationFlags |= windows.CREATE_SUSPENDED // so that it starts nothing outside the job
	cmd.SysProcAttr = &attributes
	if err := quoteForBatch(cmd); err != nil {
		return spent, err
	}
	j, err := New()
	if err != nil {
		return spent, err
	}
	defer func() { _ = windows.CloseHandle(windows.Handle(j)) }()
	var cancelled atomic.Bool
	if cancel := cmd.Cancel; cancel != nil {
		cmd.Cancel = func() error {
			cancelled.Store(true)
			return cancel()
		}
	}
	ended, err := watch(func() (proctree.Scope, error) { return j.start(cmd) })
	if err != nil {
		return spent, err
	}
	err = cmd.Wait()
	ended()
	_ = j.Arm(cancelled.Load())
	spent.Peak = j.peak()
	if state := cmd.ProcessState; state != nil {
		spent.CPU = state.UserTime() + state.SystemTime()
	}
	return spent, err
}

// start starts a command that is set to be suspended, and lets it run inside the job.
func (j Job) start(cmd *exec.Cmd) (proctree.Scope, error) {
	if err := cmd.Start(); err != nil {
		return proctree.Scope{}, err
	}
	if err := j.adopt(cmd.Process.Pid); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return proctree.Scope{}, fmt.Errorf("cannot put it in a job object: %w", err)
	}
	return proctree.Scope{Root: cmd.Process.Pid, Group: int(j)}, nil
}

// adopt puts a suspended process in the job, and resumes it.
func (j Job) adopt(pid int) error {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, uint32(pid))
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(process) }()
	if err := windows.AssignProcessToJobObject(windows.Handle(j), process); err != nil {
		return err
	}
	if status, _, _ := resume.Call(uintptr(process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}
