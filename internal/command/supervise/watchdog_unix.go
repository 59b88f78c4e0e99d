//go:build unix

package supervise

import (
	"fmt"
	"os"
	"syscall"
)

// A watchdog kills the command's group if we are killed outright. The command
// would otherwise run on with nobody to answer for it. Each system supplies
// newWatchdog.
type watchdog interface {
	// watch names the group, once the command has started.
	watch(group int)
	// dismiss spares the group. It must follow the group's end at once: from
	// then on the system may give the group's number to another.
	dismiss()
}

// A shellWatchdog is a shell in a group of its own, reading a pipe from us.
type shellWatchdog struct {
	pid  int
	pipe *os.File
}

// The first line is the group. The pipe ends only if we die.
const watchdogScript = `trap '' HUP INT TERM; read -r group && { read -r _; kill -s KILL -- "-$group"; } # heavy-lock watchdog`

func newShellWatchdog() (watchdog, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	pid, err := syscall.ForkExec(shell, []string{"sh", "-c", watchdogScript}, &syscall.ProcAttr{
		Dir:   "/",
		Files: []uintptr{r.Fd()},
		Sys:   &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		_ = w.Close()
		return nil, fmt.Errorf("%s: %w", shell, err)
	}
	return shellWatchdog{pid: pid, pipe: w}, nil
}

func (g shellWatchdog) watch(group int) { fmt.Fprintln(g.pipe, group) }

func (g shellWatchdog) dismiss() {
	_ = syscall.Kill(g.pid, syscall.SIGKILL)
	_, _ = syscall.Wait4(g.pid, nil, 0, nil)
	_ = g.pipe.Close()
}
