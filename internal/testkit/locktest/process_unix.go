//go:build unix

package locktest

import (
	"os"
	"os/exec"
	"syscall"
)

// Killed is what Wait returns for a process that was killed outright.
const Killed = -int(syscall.SIGKILL)

// Exe ends the name of a program's file.
const Exe = ""

func isolated() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func (p *Process) killAll() { p.SignalGroup(syscall.SIGKILL) }

// Unprivileged makes cmd subject to file modes, which root is not.
func Unprivileged(cmd *exec.Cmd) *exec.Cmd {
	if os.Geteuid() == 0 {
		const nobody = 65534
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

// Sleeper starts a process that does nothing until the test ends.
func (s Sandbox) Sleeper() *Process { return s.Start(s.Command("cat")) }

// SignalGroup signals the process's group, as a terminal would.
func (p *Process) SignalGroup(sig syscall.Signal) { _ = syscall.Kill(-p.PID, sig) }

// Stop sends sig and waits until it has stopped the process.
func (p *Process) Stop(sig syscall.Signal) {
	p.t.Helper()
	p.Signal(sig)
	Eventually(p.t, "it stops", func() bool { return Stopped(p.t, p.PID) })
}
