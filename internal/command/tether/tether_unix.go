//go:build unix

package tether

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/heavylock/heavy-lock/internal/system/memory"
	"github.com/heavylock/heavy-lock/internal/system/proc"
)

//go:embed watchdog.sh
var watchdogScript string

// A tether is a shell in a process group of its own, reading a pipe from us. The
// commands stay in our group and keep our terminal, so no one signal can reach
// them: the shell finds them instead.
type tether struct {
	watchdog *exec.Cmd
	pipe     io.WriteCloser
	mark     string
}

// start returns nil where there is no /bin/sh.
func start(file *os.File) *tether {
	// The name is unique, so that a nested tether adds its mark to ours.
	t := &tether{mark: fmt.Sprintf("HEAVY_LOCK_TETHER_%016X=1", rand.Uint64())}
	t.watchdog = exec.Command("/bin/sh", "-c", `eval "$WATCHDOG"`, "heavy-lock-watchdog", t.mark, strconv.Itoa(syscall.Getpgrp()))
	t.watchdog.Dir = "/"
	t.watchdog.Env = []string{"WATCHDOG=" + watchdogScript, "PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	t.watchdog.ExtraFiles = []*os.File{file}
	t.watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var err error
	t.pipe, err = t.watchdog.StdinPipe()
	if err != nil || t.watchdog.Start() != nil {
		return nil
	}
	return t
}

func (t *tether) dismiss() {
	_ = t.watchdog.Process.Kill()
	_ = t.watchdog.Wait()
}

func all(file *os.File) (env []string, dismiss func()) {
	if t := start(file); t != nil {
		return []string{t.mark}, t.dismiss
	}
	return nil, func() {}
}

func run(cmd *exec.Cmd, file *os.File) (peak int64, err error) {
	if t := start(file); t != nil {
		err = t.run(cmd)
	} else {
		err = cmd.Run()
	}
	if cmd.ProcessState != nil {
		peak = memory.Largest(cmd.ProcessState.SysUsage().(*syscall.Rusage))
	}
	return peak, err
}

func (t *tether) run(cmd *exec.Cmd) error {
	defer t.dismiss()
	cmd.Env = append(cmd.Environ(), t.mark)
	if err := cmd.Start(); err != nil {
		return err
	}
	fmt.Fprintln(t.pipe, cmd.Process.Pid)
	// Wait can go on long after the pid is free for another, if an orphan keeps
	// the command's output open.
	forget := func() { fmt.Fprintln(t.pipe) }
	if ended, stop, err := proc.Watch(cmd.Process.Pid); err == nil {
		defer stop()
		context.AfterFunc(ended, forget)
	}
	err := cmd.Wait()
	// A context, or a lack of memory, kills the first process alone.
	if state := cmd.ProcessState; state != nil && state.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL {
		forget()
		_ = t.pipe.Close()
		_ = t.watchdog.Wait()
	}
	return err
}
