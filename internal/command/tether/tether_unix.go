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
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/heavylock/heavy-lock/internal/system/memory"
	"github.com/heavylock/heavy-lock/internal/system/proc"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

//go:embed watchdog.sh
var watchdogScript string

// A tether is a watchdog: a shell in a process group of its own, reading a pipe from
// us. The commands stay in our group and keep our terminal, so no one signal can
// reach them. When the pipe closes, the shell finds them instead.
type tether struct {
	watchdog *exec.Cmd
	pipe     io.WriteCloser
	mark     string // the "key=value" variable of its commands
}

// start returns nil where there is no /bin/sh.
func start(file *os.File) *tether {
	// The name is unique, so that a nested tether adds its mark to ours.
	t := &tether{mark: fmt.Sprintf("%s%08X=1", MarkPrefix(), rand.Uint32())}
	t.watchdog = exec.Command("/bin/sh", "-c", `eval "$WATCHDOG"`, "heavy-lock-watchdog", t.mark, strconv.Itoa(syscall.Getpgrp()))
	t.watchdog.Dir = "/"
	t.watchdog.Env = []string{"WATCHDOG=" + watchdogScript, "PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	t.watchdog.ExtraFiles = []*os.File{file}
	t.watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := t.watchdog.StdinPipe()
	if err != nil {
		return nil
	}
	if err := t.watchdog.Start(); err != nil {
		return nil
	}
	t.pipe = pipe
	return t
}

// dismiss ends the watchdog, and spares the commands.
func (t *tether) dismiss() {
	_ = t.watchdog.Process.Kill()
	_ = t.watchdog.Wait()
}

// trigger has the watchdog kill the commands now, and waits until it has.
func (t *tether) trigger() {
	_ = t.pipe.Close()
	_ = t.watchdog.Wait()
}

// list tells the watchdog which processes to start from, in place of the last list.
func (t *tether) list(pids ...int) {
	fmt.Fprintln(t.pipe, strings.Trim(fmt.Sprint(pids), "[]"))
}

func all(file *os.File) (env []string, dismiss func()) {
	if t := start(file); t != nil {
		return []string{t.mark}, t.dismiss
	}
	return nil, func() {}
}

func run(cmd *exec.Cmd, file *os.File, watch proctree.Watch) (peak int64, err error) {
	if t := start(file); t != nil {
		err = t.run(cmd, watch, listEvery)
	} else {
		err = runWatched(cmd, watch, "", func() {})
	}
	if cmd.ProcessState != nil {
		peak = memory.Largest(cmd.ProcessState.SysUsage().(*syscall.Rusage))
	}
	return peak, err
}

// runWatched is cmd.Run with a watch. It calls started once the command has.
func runWatched(cmd *exec.Cmd, watch proctree.Watch, mark string, started func()) error {
	ended, err := watch(func() (proctree.Scope, error) {
		if err := cmd.Start(); err != nil {
			return proctree.Scope{}, err
		}
		started()
		return proctree.Scope{Root: cmd.Process.Pid, Mark: mark}, nil
	})
	if err != nil {
		return err
	}
	defer ended()
	return cmd.Wait()
}

// crashes are the deaths that leave a process no chance to end its workers. A context
// that is cancelled, or a lack of memory, gives the first.
var crashes = []syscall.Signal{syscall.SIGKILL, syscall.SIGABRT, syscall.SIGSEGV, syscall.SIGBUS}

// run runs cmd under the tether, and uses the tether up. every is as for keepListing.
func (t *tether) run(cmd *exec.Cmd, watch proctree.Watch, every time.Duration) error {
	defer t.dismiss()
	cmd.Env = append(cmd.Environ(), t.mark)
	waited, stopListing := context.WithCancel(context.Background())
	defer stopListing()
	listed := make(chan struct{})
	err := runWatched(cmd, watch, t.mark, func() {
		t.list(cmd.Process.Pid)
		go func() {
			defer close(listed)
			t.keepListing(waited, cmd.Process.Pid, every)
		}()
	})
	if cmd.Process == nil {
		return err
	}
	stopListing()
	<-listed
	if state := cmd.ProcessState; state != nil && slices.Contains(crashes, state.Sys().(syscall.WaitStatus).Signal()) {
		t.trigger()
	}
	return err
}

// keepListing keeps the watchdog's list true until ctx ends. A pid that has ended
// must leave the list, since it may be given to another process: cmd.Wait can go on
// long after the command, if an orphan keeps its output open.
//
// If every is not 0, the list has the command's whole tree, read that often. That is
// for systems where the watchdog may be unable to find descendants itself.
func (t *tether) keepListing(ctx context.Context, command int, every time.Duration) {
	var commandEnded <-chan struct{}
	if ended, stop, err := proc.Watch(command); err == nil {
		defer stop()
		commandEnded = ended.Done()
	}
	if every == 0 {
		select {
		case <-ctx.Done():
		case <-commandEnded:
		}
		t.list()
		return
	}
	tree := proctree.New(proctree.Scope{Root: command})
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(every):
		}
		t.list(tree.PIDs()...)
	}
}
