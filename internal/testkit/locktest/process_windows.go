package locktest

import "syscall"

// Killed is what Wait returns for a process that was killed outright.
const Killed = 1

// Exe ends the name of a program's file.
const Exe = ".exe"

func isolated() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func (p *Process) killAll() { _ = p.cmd.Process.Kill() }
