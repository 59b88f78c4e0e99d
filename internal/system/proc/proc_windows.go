package proc

import (
	"cmp"
	"errors"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Zone returns the local time zone.
func Zone() *time.Location { return time.Local }

func namespace() int64 { return 0 }

func open(pid int) (windows.Handle, error) {
	return windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.SYNCHRONIZE, false, uint32(pid))
}

// exists is false for a process that has exited, even while its handles are open.
func exists(pid int) bool {
	process, err := open(pid)
	if err != nil {
		return !errors.Is(err, windows.ERROR_INVALID_PARAMETER)
	}
	defer func() { _ = windows.CloseHandle(process) }()
	result, _ := windows.WaitForSingleObject(process, 0)
	return result != windows.WAIT_OBJECT_0
}

// examine returns when a process was created, and the pid of its creator.
func examine(pid int) (created time.Time, creator int, err error) {
	process, err := open(pid)
	if err != nil {
		return created, 0, err
	}
	defer func() { _ = windows.CloseHandle(process) }()
	var creation, unused windows.Filetime
	var basic windows.PROCESS_BASIC_INFORMATION
	err = cmp.Or(windows.GetProcessTimes(process, &creation, &unused, &unused, &unused),
		windows.NtQueryInformationProcess(process, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil))
	return time.Unix(0, creation.Nanoseconds()), int(basic.InheritedFromUniqueProcessId), err
}

// state gives no parent once the creator's pid has gone to a younger process.
func state(pid int) (State, error) {
	created, parent, err := examine(pid)
	if parentCreated, _, err := examine(parent); err != nil || parentCreated.After(created) {
		parent = 0
	}
	return State{Parent: parent}, err
}

func started(pid int) (time.Time, error) {
	created, _, err := examine(pid)
	return created.Truncate(time.Second), err
}

func startTime(pid int) (string, error) {
	created, _, err := examine(pid)
	return created.UTC().Format("2006-01-02T15:04:05.0000000Z"), err
}

// everyState gives each creator's pid as it is: only state checks it.
func everyState() (map[int]State, error) {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = windows.CloseHandle(snapshot) }()
	all := map[int]State{}
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err := windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		all[int(entry.ProcessID)] = State{Parent: int(entry.ParentProcessID)}
	}
	return all, nil
}

func watch(pid int, end func()) (cancel func(), err error) {
	process, err := open(pid)
	if err != nil {
		return nil, err
	}
	cancelled, err := windows.CreateEvent(nil, 1, 0, nil)
	if err != nil {
		return nil, errors.Join(err, windows.CloseHandle(process))
	}
	done := make(chan struct{})
	go func() {
		_, _ = windows.WaitForMultipleObjects([]windows.Handle{process, cancelled}, false, windows.INFINITE)
		end()
		close(done)
	}()
	return func() {
		_ = windows.SetEvent(cancelled)
		<-done
		_ = windows.CloseHandle(process)
		_ = windows.CloseHandle(cancelled)
	}, nil
}
