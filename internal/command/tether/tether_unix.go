//go:build unix

package tether

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/heavylock/heavy-lock/internal/command/supervise"
	"github.com/heavylock/heavy-lock/internal/system/proc"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

//go:embed watchdog.sh
var watchdogScript string

// A watchdog is a shell that reads a pipe from us. The commands stay in our group and keep
// our terminal, so no one signal can reach them alone. When the pipe closes, the shell finds
// them instead. It is in our group too, so that it knows when Ctrl-C has reached them.
type watchdog struct {
	shell *exec.Cmd
	pipe  io.WriteCloser
	mark  string // the "key=value" variable of its commands
}

// start returns nil if it cannot start a watchdog. It says why, unless this is a system
// with no /bin/sh, where nothing can be done about that.
func (t Tether) start() *watchdog {
	// The name is unique, so that a nested tether adds its mark to ours.
	mark := fmt.Sprintf("%s%08X=1", MarkPrefix(), rand.Uint32())
	shell := exec.Command("/bin/sh", "-c", `eval "$WATCHDOG"`, "heavy-lock-watchdog", mark, strconv.Itoa(syscall.Getpgrp()), procFolder)
	shell.Dir = "/"
	shell.Env = []string{"WATCHDOG=" + watchdogScript, "PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	shell.ExtraFiles = t.Files
	pipe, err := shell.StdinPipe()
	if err == nil {
		err = shell.Start()
	}
	if err == nil {
		return &watchdog{shell: shell, pipe: pipe, mark: mark}
	}
	if _, statErr := os.Stat(shell.Path); !errors.Is(statErr, fs.ErrNotExist) {
		t.warn(err)
	}
	return nil
}

// dismiss ends the watchdog, and spares the commands.
func (w *watchdog) dismiss() {
	_ = w.shell.Process.Kill()
	_ = w.shell.Wait()
}

// trigger has the watchdog end the commands now, and waits until it has.
func (w *watchdog) trigger() {
	_ = w.pipe.Close()
	_ = w.shell.Wait()
}

// list tells the watchdog which processes to start from, in place of the last list. The
// command itself must be the first, if it is among them.
func (w *watchdog) list(pids ...int) {
	fmt.Fprintln(w.pipe, strings.Trim(fmt.Sprint(pids), "[]"))
}

func (t Tether) all() (env []string, dismiss func()) {
	if w := t.start(); w != nil {
		return []string{w.mark}, w.dismiss
	}
	return nil, func() {}
}

func (t Tether) run(cmd *exec.Cmd, watch proctree.Watch) (spent proctree.Spent, err error) {
	if w := t.start(); w != nil {
		err = w.run(cmd, watch, listEvery)
	} else {
		err = runWatched(cmd, watch, "", func() {})
	}
	if cmd.ProcessState != nil {
		spent = proctree.SpentBy(cmd.ProcessState.SysUsage().(*syscall.Rusage))
	}
	return spent, err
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

// run runs cmd under the watchdog, and uses that up. every is as for keepListing.
func (w *watchdog) run(cmd *exec.Cmd, watch proctree.Watch, every time.Duration) error {
	defer w.dismiss()
	cmd.Env = append(cmd.Environ(), w.mark)
	waited, stopListing := context.WithCancel(context.Background())
	defer stopListing()
	var listed chan struct{} // nil unless the command starts
	err := runWatched(cmd, watch, w.mark, func() {
		listed = make(chan struct{})
		w.list(cmd.Process.Pid)
		tree := proctree.New(proctree.Scope{Root: cmd.Process.Pid})
		go func() {
			defer close(listed)
			w.keepListing(waited, cmd.Process.Pid, tree, every)
		}()
	})
	if listed == nil {
		return err
	}
	stopListing()
	<-listed
	if state := cmd.ProcessState; state != nil && supervise.Crashed(state.Sys().(syscall.WaitStatus).Signal()) {
		w.trigger()
	}
	return err
}

// keepListing keeps the watchdog's list true until ctx ends. A pid that has ended
// must leave the list, since it may be given to another process: cmd.Wait can go on
// long after the command, if an orphan keeps its output open.
//
// If every is not 0, the list has the command's whole tree, read that often. That is
// for systems where the watchdog may be unable to find descendants itself.
func (w *watchdog) keepListing(ctx context.Context, command int, tree *proctree.Tree, every time.Duration) {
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
		w.list()
		return
	}
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-time.After(every):
		}
		w.list(commandFirst(tree.PIDs(), command)...)
	}
}

func commandFirst(pids []int, command int) []int {
	if i := slices.Index(pids, command); i > 0 {
		pids[0], pids[i] = pids[i], pids[0]
	}
	return pids
}
