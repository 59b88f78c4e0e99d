//go:build unix

// Package e2e tests the product from outside, as its users meet it: through the
// real heavy-lock, bash, mage, task and make.
package e2e

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "job" {
		job(os.Args[1:])
		return
	}
	locktest.Main(m)
}

// job is the command that tests wrap: the test binary under another name. It
// takes the steps that its arguments name.
func job(steps []string) {
	for i, step := range steps {
		switch step, name, _ := strings.Cut(step, ":"); step {
		case "drop": // the rest is a command
			runWithoutVariables(steps[i+1:])
		case "ask":
			ask(os.Stdin, name)
		case "asktty":
			tty, err := os.Open("/dev/tty")
			must(err)
			ask(tty, name)
		case "screen":
			fullScreen()
		case "wait":
			waitForGo(name)
		case "orphan":
			must(exec.Command("sh", "-c", "job wait:$0 &", name).Run())
		case "setsid":
			_, err := unix.Setsid()
			must(err)
		case "alloc":
			allocate(name)
		case "free":
			must(unix.Munmap(allocated))
		case "note":
			note(name)
		case "run": // as a Go program that uses the library, and handles no signal
			argv := strings.Fields(name)
			must(heavylock.Run(context.Background(), heavylock.Options{}, exec.Command(argv[0], argv[1:]...)))
		case "spawn":
			for range 3000 {
				must(exec.Command("true").Run())
			}
		default:
			if systemSteps[step] == nil {
				log.Fatalf("unknown step %q", step)
			}
			systemSteps[step](name)
		}
	}
}

// runWithoutVariables runs a child that lacks the hold's variables, and exits as it did.
func runWithoutVariables(argv []string) {
	must(os.Unsetenv("HEAVY_PROCESS_LOCK_ID"))
	must(os.Unsetenv("HEAVY_LOCK_RUN"))
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	_ = cmd.Run()
	os.Exit(cmd.ProcessState.ExitCode())
}

// systemSteps are those of job's steps that only one system has.
var systemSteps = map[string]func(name string){}

var allocated []byte

// allocate takes some MiB of real memory.
func allocate(mebibytes string) {
	n, err := strconv.Atoi(mebibytes)
	must(err)
	allocated, err = unix.Mmap(-1, 0, n<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	must(err)
	for i := 0; i < len(allocated); i += 4096 {
		allocated[i] = 1
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// note adds a line to the file "log".
func note(line string) {
	file, err := os.OpenFile("log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	must(err)
	_, err = fmt.Fprintln(file, line)
	must(err)
	must(file.Close())
}

func ask(in *os.File, name string) {
	fmt.Fprintf(os.Stderr, "%s? ", name)
	answer, err := bufio.NewReader(in).ReadString('\n')
	must(err)
	note(name + "=" + strings.TrimSpace(answer))
}

// fullScreen does what an editor does: raw mode, the other screen, single keys.
func fullScreen() {
	stty := func(args ...string) {
		cmd := exec.Command("stty", args...)
		cmd.Stdin = os.Stdin
		cmd.Stderr = os.Stderr
		must(cmd.Run())
	}
	stty("raw", "-echo")
	fmt.Fprint(os.Stderr, "\x1b[?1049hpress a key")
	key := make([]byte, 1)
	_, err := os.Stdin.Read(key)
	must(err)
	fmt.Fprint(os.Stderr, "\x1b[?1049l")
	stty("sane")
	note(fmt.Sprintf("key=%q", key))
}

// waitForGo writes <name>pid and notes each signal until <name>go exists. Then,
// if it has seen SIGINT, it dies of it, as a program does after cleaning up.
func waitForGo(name string) {
	signals := make(chan os.Signal, 16)
	for _, sig := range append(forwarded, syscall.SIGWINCH) {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	must(os.WriteFile(name+"pid", fmt.Appendln(nil, os.Getpid()), 0o644))
	interrupted := false
	for began := time.Now(); time.Since(began) < 2*locktest.Patience; {
		select {
		case sig := <-signals:
			note(unix.SignalName(sig.(syscall.Signal)))
			interrupted = interrupted || sig == syscall.SIGINT
			continue
		case <-time.After(10 * time.Millisecond):
		}
		if _, err := os.Stat(name + "go"); err == nil {
			break
		} else if _, err := os.Stat(os.Getenv("PWD")); err != nil {
			os.Exit(1) // the tests are over
		}
	}
	if interrupted {
		signal.Reset(syscall.SIGINT)
		must(syscall.Kill(os.Getpid(), syscall.SIGINT))
		time.Sleep(locktest.Patience)
	}
}

var forwarded = []syscall.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGTERM,
	syscall.SIGABRT, syscall.SIGXCPU,
}

func init() {
	if locktest.HasLinuxExtras { // elsewhere, Go cannot tell this one from a real fault
		forwarded = append(forwarded, syscall.SIGSEGV)
	}
}

var linkJob = sync.OnceValue(func() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return os.Symlink(self, filepath.Join(locktest.Bin(), "job"))
})

const module = "github.com/heavylock/heavy-lock"

type sandbox struct{ locktest.Sandbox }

// parallel returns the sandbox of a test that runs beside others, with
// heavy-lock, job and the named programs ready.
func parallel(t *testing.T, programs ...string) sandbox {
	t.Parallel()
	locktest.Need(t, append(programs, "heavy-lock", "ps")...)
	require.NoError(t, linkJob())
	return sandbox{locktest.New(t)}
}

func (s sandbox) wrapped(args ...string) *exec.Cmd {
	return s.Command("heavy-lock", append([]string{"--"}, args...)...)
}

func (s sandbox) wrap(args ...string) *locktest.Process { return s.Start(s.wrapped(args...)) }

// holding starts cmd with a last command that holds until stdin ends.
func (s sandbox) holding(cmd *exec.Cmd) *locktest.Process {
	s.T.Helper()
	cmd.Args = append(cmd.Args, "sh", "-c", "echo held; exec cat")
	p := s.Start(cmd)
	p.Stdout.Await("held")
	return p
}

func (s sandbox) holder() *locktest.Process { return s.holding(s.wrapped()) }

// waiting starts cmd and returns once it is waiting for the lock.
func (s sandbox) waiting(cmd *exec.Cmd) *locktest.Process {
	s.T.Helper()
	p := s.Start(cmd)
	p.Stderr.Await("heavy-process lock: waiting for pid")
	return p
}

func (s sandbox) requireHeld() {
	s.T.Helper()
	s.Start(s.Command("heavy-lock", "--no-wait", "--", "true")).Exits(75)
}

func (s sandbox) awaitLog(text string) {
	s.T.Helper()
	locktest.Eventually(s.T, "the log has "+text, func() bool { return strings.Contains(s.Read("log"), text) })
}

func (s sandbox) awaitEnd(pid int) {
	s.T.Helper()
	locktest.Eventually(s.T, "the process ends", func() bool { return locktest.Ended(s.T, pid) })
}

func (s sandbox) awaitStopped(pid int, stopped bool) {
	s.T.Helper()
	locktest.Eventually(s.T, fmt.Sprintf("stopped is %t", stopped), func() bool { return locktest.Stopped(s.T, pid) == stopped })
}

// status returns what --status prints.
func (s sandbox) status() string {
	s.T.Helper()
	return s.Run("heavy-lock", "--status").Stdout.String()
}
