package locktest

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Command prepares a program to run on the sandbox's lock, in a session of its
// own, so that no signal to its group can reach the test.
func (s Sandbox) Command(name string, args ...string) *exec.Cmd {
	if _, err := os.Stat(filepath.Join(Bin(), name+Exe)); err == nil {
		name = filepath.Join(Bin(), name+Exe)
	}
	cmd := exec.Command(name, args...)
	cmd.Dir = s.Dir
	cmd.Env = append(os.Environ(), "HEAVY_PROCESS_LOCK="+s.Path, "HEAVY_LOCK_HISTORY="+s.History(), "PWD="+s.Dir, "PATH="+Bin()+string(filepath.ListSeparator)+os.Getenv("PATH"))
	cmd.SysProcAttr = isolated()
	return cmd
}

// With adds "key=value" variables to cmd.
func With(cmd *exec.Cmd, env ...string) *exec.Cmd {
	cmd.Env = append(cmd.Env, env...)
	return cmd
}

// An Output is a file that a process writes. Unlike a pipe, it does not tie the
// test to whatever the process leaves running.
type Output struct {
	*os.File
	t *testing.T
}

// NewOutput returns an empty Output.
func NewOutput(t *testing.T) Output {
	t.Helper()
	file, err := os.CreateTemp(scratch, "output")
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return Output{file, t}
}

func (o Output) String() string {
	data, _ := os.ReadFile(o.Name())
	return string(data)
}

// Await waits until text has been written.
func (o Output) Await(text string) {
	o.t.Helper()
	if !Poll(func() bool { return strings.Contains(o.String(), text) }) {
		o.t.Fatalf("gave up waiting for %q in:\n%s", text, o)
	}
}

// A Process is a started command. Its group is killed when the test ends.
type Process struct {
	PID            int
	Stdin          io.WriteCloser
	Stdout, Stderr Output

	t      *testing.T
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start starts cmd, and supplies whichever of its three streams are unset.
func (s Sandbox) Start(cmd *exec.Cmd) *Process {
	s.T.Helper()
	p := &Process{Stdout: NewOutput(s.T), Stderr: NewOutput(s.T), t: s.T, cmd: cmd, exited: make(chan struct{})}
	if cmd.Stdin == nil {
		var err error
		p.Stdin, err = cmd.StdinPipe()
		require.NoError(s.T, err)
	}
	if cmd.Stdout == nil {
		cmd.Stdout = p.Stdout.File
	}
	if cmd.Stderr == nil {
		cmd.Stderr = p.Stderr.File
	}
	require.NoError(s.T, cmd.Start(), "cannot run %s", cmd.Path)
	p.PID = cmd.Process.Pid
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	s.T.Cleanup(func() {
		if !p.Exited() {
			p.killAll()
		}
		<-p.exited
	})
	return p
}

// Run starts a program and requires that it succeeds.
func (s Sandbox) Run(name string, args ...string) *Process {
	s.T.Helper()
	return s.Start(s.Command(name, args...)).Exits(0)
}

// Exited reports whether the process has ended and been collected.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait returns the exit code, or minus the signal that killed the process.
func (p *Process) Wait() int {
	p.t.Helper()
	if !Poll(p.Exited) {
		p.t.Fatalf("%s did not exit\nstdout: %s\nstderr: %s", p.cmd, p.Stdout, p.Stderr)
	}
	if status := p.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		return -int(status.Signal())
	}
	return p.cmd.ProcessState.ExitCode()
}

// Exits requires that Wait returns code.
func (p *Process) Exits(code int) *Process {
	p.t.Helper()
	if got := p.Wait(); got != code {
		p.t.Fatalf("%s ended with %d, want %d\nstdout: %s\nstderr: %s", p.cmd, got, code, p.Stdout, p.Stderr)
	}
	return p
}

// Finish closes stdin, and requires that the process then succeeds.
func (p *Process) Finish() *Process {
	p.t.Helper()
	_ = p.Stdin.Close()
	return p.Exits(0)
}

// Signal signals the process alone, unless it has ended.
func (p *Process) Signal(sig syscall.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(sig); err != nil && !errors.Is(err, os.ErrProcessDone) && !Poll(p.Exited) {
		require.NoError(p.t, err)
	}
}
