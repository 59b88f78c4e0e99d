//go:build unix

package supervise

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/heavylock/heavy-lock/internal/system/proc"
)

// A terminal is a descriptor of the controlling terminal, or -1 for none.
type terminal int

func openTerminal() terminal {
	fd, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.ENXIO) { // there is none
		return -1
	}
	// Codex's sandbox on macOS allows a terminal's calls on /dev/ttys001, but not on /dev/tty.
	// Only the controlling terminal says which group has it.
	for _, candidate := range []int{fd, 0, 1, 2} {
		if _, err := unix.IoctlGetInt(candidate, unix.TIOCGPGRP); err == nil {
			return terminal(candidate)
		}
	}
	return terminal(fd)
}

// StdinIsTerminal reports whether a person may be at the keys.
func StdinIsTerminal() bool {
	_, err := unix.IoctlGetWinsize(0, unix.TIOCGWINSZ)
	return err == nil
}

func (t terminal) exists() bool { return t >= 0 }

// foreground returns the process group that has the terminal, or 0.
func (t terminal) foreground() int {
	group, err := unix.IoctlGetInt(int(t), unix.TIOCGPGRP)
	if err != nil {
		return 0
	}
	return group
}

func (t terminal) isOurs() bool { return t.exists() && t.foreground() == syscall.Getpgrp() }

// give hands the terminal to a process group, even from the background.
func (t terminal) give(group int) {
	if !ignored(syscall.SIGTTOU) {
		signal.Ignore(syscall.SIGTTOU)
		defer restoreDefault(syscall.SIGTTOU)
	}
	_ = unix.IoctlSetPointerInt(int(t), unix.TIOCSPGRP, group)
}

// lendAtOnce reports whether the command should start with the terminal. That
// is safe when we are a shell's whole job. Under make, in a script or in a
// pipeline others need it too, so the command gets it when it stops to ask.
func (t terminal) lendAtOnce() bool {
	if !t.isOurs() {
		return false
	}
	if ignored(syscall.SIGTTIN) {
		return true // as in $(...) at a prompt: it would get an error and never ask
	}
	for fd := range 3 {
		var info unix.Stat_t
		if unix.Fstat(fd, &info) == nil && (info.Mode&unix.S_IFMT == unix.S_IFIFO || info.Mode&unix.S_IFMT == unix.S_IFSOCK) {
			return false
		}
	}
	return syscall.Getpgrp() == os.Getpid()
}

// startedByOurJob reports whether a group's leader descends from our own group,
// as another wrapped recipe of the same make does.
func startedByOurJob(leader int) bool {
	for pid := range proc.Ancestors(leader) {
		if group, err := syscall.Getpgid(pid); err == nil && group == syscall.Getpgrp() {
			return true
		}
	}
	return false
}
