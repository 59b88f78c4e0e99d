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

	"github.com/heavylock/heavy-lock/internal/proc"
)

//go:embed guard.sh
var guardScript string

// A Tether is a shell in a process group of its own, reading a pipe from us.
// Where there is no /bin/sh it is nil, and does nothing.
type Tether struct {
	guard *exec.Cmd
	pipe  io.WriteCloser
	mark  string
}

// New tethers the processes that are started with Env.
func New(file *os.File) *Tether {
	// The name is unique, so that a nested tether adds its mark to ours.
	t := &Tether{mark: fmt.Sprintf("HEAVY_LOCK_TETHER_%016X=1", rand.Uint64())}
	t.guard = exec.Command("/bin/sh", "-c", `eval "$GUARD"`, "heavy-lock-guard", t.mark, strconv.Itoa(syscall.Getpgrp()))
	t.guard.Dir, t.guard.Env = "/", []string{"GUARD=" + guardScript, "PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	t.guard.ExtraFiles, t.guard.SysProcAttr = []*os.File{file}, &syscall.SysProcAttr{Setpgid: true}
	var err error
	if t.pipe, err = t.guard.StdinPipe(); err != nil || t.guard.Start() != nil {
		return nil
	}
	return t
}

// Env returns the "key=value" variables by which the guard knows a process.
func (t *Tether) Env() []string {
	if t == nil {
		return nil
	}
	return []string{t.mark}
}

// Dismiss spares whatever still runs.
func (t *Tether) Dismiss() {
	if t != nil {
		_ = t.guard.Process.Kill()
		_ = t.guard.Wait()
	}
}

func (t *Tether) run(cmd *exec.Cmd) error {
	if t == nil {
		return cmd.Run()
	}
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
		_ = t.guard.Wait()
	}
	return err
}
