package proc

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// ps is setuid on macOS, so the sandboxes of coding agents refuse to run it.
// They allow the sysctl from which it gets its answer.

func kinfoOf(k *unix.KinfoProc) kinfo {
	const hasCalledExec = 0x4000 // P_EXEC, from sys/proc.h
	return kinfo{
		stat:         k.Proc.P_stat,
		forked:       k.Proc.P_flag&hasCalledExec == 0,
		parent:       k.Eproc.Ppid,
		group:        k.Eproc.Pgid,
		startSeconds: k.Proc.P_starttime.Sec,
	}
}

func query(pid int) (kinfo, error) {
	k, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return kinfo{}, os.NewSyscallError("sysctl kern.proc.pid", err)
	}
	return kinfoOf(k), nil
}

func state(pid int) (State, error) {
	k, err := query(pid)
	return k.state(), err
}

func started(pid int) (time.Time, error) {
	k, err := query(pid)
	return k.started(), err
}

func startTime(pid int) (string, error) {
	k, err := query(pid)
	return k.startTime(), err
}

func everyState() (map[int]State, error) {
	list, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	all := map[int]State{}
	for i := range list {
		all[int(list[i].Proc.P_pid)] = kinfoOf(&list[i]).state()
	}
	return all, err
}

func args(pid int) ([]string, error) {
	data, err := unix.SysctlRaw("kern.procargs2", pid)
	words, _ := decodeProcArgs(data)
	return words, os.NewSyscallError("sysctl kern.procargs2", err)
}

func environ(pid int) ([]string, error) {
	data, err := unix.SysctlRaw("kern.procargs2", pid)
	_, variables := decodeProcArgs(data)
	return variables, os.NewSyscallError("sysctl kern.procargs2", err)
}
