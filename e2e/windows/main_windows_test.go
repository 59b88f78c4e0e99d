// Package windows tests the product from outside on Windows, or under Wine.
package windows

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"

	"github.com/heavylock/heavy-lock/internal/system/proc"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "job.exe" || os.Args[0] == "job" {
		job(os.Args[1:])
		return
	}
	rig.Main(m)
}

// job is the command that tests wrap: the test binary under another name. It
// takes the steps that its arguments name.
func job(steps []string) {
	var kept [][]byte
	for i, step := range steps {
		var err error
		switch step, value, _ := strings.Cut(step, ":"); step {
		case "note":
			err = note(value)
		case "wait": // until <value>go exists
			err = os.WriteFile(value+"pid", fmt.Appendln(nil, os.Getpid()), 0o644)
			locktest.Poll(func() bool { _, err := os.Stat(value + "go"); return err == nil })
		case "spawn":
			err = spawn("wait:" + value)
		case "read": // until the input ends
			err = os.WriteFile("pid", fmt.Appendln(nil, os.Getpid()), 0o644)
			_, _ = os.Stdin.Read(make([]byte, 1))
		case "drop": // runs the rest without the hold's id
			cmd := exec.Command(steps[i+1], steps[i+2:]...)
			cmd.Env = append(os.Environ(), rig.EnvID+"=")
			_ = cmd.Run()
			os.Exit(cmd.ProcessState.ExitCode())
		case "alloc":
			kept = append(kept, bytes.Repeat([]byte{1}, 100<<20))
		case "exit":
			code, _ := strconv.ParseInt(value, 0, 64)
			os.Exit(int(code))
		case "print":
			fmt.Printf("locked=%t %q\n", os.Getenv(rig.EnvID) != "", steps[i+1:])
			return
		default:
			err = fmt.Errorf("unknown step %q", step)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
	runtime.KeepAlive(kept)
}

// spawn starts another job as Git Bash would: outside its job object, if that allows it.
func spawn(steps ...string) error {
	cmd := exec.Command("job", steps...)
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_BREAKAWAY_FROM_JOB}
	if err := cmd.Start(); err == nil {
		return nil
	}
	return exec.Command("job", steps...).Start()
}

func note(line string) error {
	file, err := os.OpenFile("log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	return errors.Join(err, file.Close())
}

var copyJob = sync.OnceValue(func() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	program, err := os.ReadFile(self)
	return cmp.Or(err, os.WriteFile(filepath.Join(locktest.Bin(), "job.exe"), program, 0o755))
})

type sandbox struct{ rig.Sandbox }

func parallel(t *testing.T, programs ...string) sandbox {
	s := sandbox{rig.Parallel(t)}
	locktest.Need(t, append(programs, "heavy-lock")...)
	require.NoError(t, copyJob())
	return s
}

// locked prepares heavy-lock, with its arguments split at spaces.
func (s sandbox) locked(line string) *exec.Cmd {
	return s.Command("heavy-lock", strings.Fields(line)...)
}

// holding returns once cmd has come to the step wait:<name>.
func (s sandbox) holding(name string, cmd *exec.Cmd) *locktest.Process {
	s.T.Helper()
	p := s.Start(cmd)
	s.AwaitPID(name + "pid")
	return p
}

func (s sandbox) holder() *locktest.Process { return s.holding("", s.locked("-- job wait")) }

func (s sandbox) waiting(cmd *exec.Cmd) *locktest.Process {
	s.T.Helper()
	p := s.Start(cmd)
	p.Stderr.Await("heavy-process lock: waiting for pid")
	return p
}

func (s sandbox) awaitEnd(name string) {
	s.T.Helper()
	pid := s.AwaitPID(name + "pid")
	locktest.Eventually(s.T, name+" ends", func() bool { return proc.Gone(pid) })
}

// requireClean first takes the lock once: on Windows, an empty folder cannot be
// removed while another run is listing it.
func (s sandbox) requireClean() {
	s.T.Helper()
	s.Free()
}
