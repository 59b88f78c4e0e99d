//go:build unix

package e2e

import (
	"io"
	"os"
	"regexp"
	"strconv"
	"syscall"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

const ctrlC, ctrlZ = "\x03", "\x1a"

// A terminal is a pseudo-terminal with a program on it, and a user at the keys.
type terminal struct {
	sandbox
	*locktest.Process
	master *os.File
	screen locktest.Output
	seen   int // how much of the screen expect has passed
}

func (s sandbox) terminal(name string, args ...string) *terminal {
	blocking, tty, err := pty.Open()
	require.NoError(s.T, err)
	defer tty.Close()
	// Only a non-blocking file closes while a goroutine reads it.
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	require.NoError(s.T, err)
	require.NoError(s.T, blocking.Close())
	require.NoError(s.T, unix.SetNonblock(fd, true))

	cmd := locktest.With(s.Command(name, args...), "PS1=[rc=$?] ", "HISTFILE=/dev/null", "PROMPT_COMMAND=", "LC_ALL=C", "TERM=dumb")
	cmd.Stdin = tty
	cmd.Stdout = tty
	cmd.Stderr = tty
	cmd.SysProcAttr.Setctty = true
	term := &terminal{sandbox: s, Process: s.Start(cmd), master: os.NewFile(uintptr(fd), "pty"), screen: locktest.NewOutput(s.T)}
	go func() { _, _ = io.Copy(term.screen, term.master) }()
	s.T.Cleanup(func() {
		if s.T.Failed() {
			s.T.Logf("screen:\n%s\nlog:\n%s", term.screen, s.Read("log"))
		}
		term.hangUp()
	})
	return term
}

// shell returns a terminal at the prompt of an interactive bash.
func (s sandbox) shell() *terminal {
	locktest.Need(s.T, "bash", "stty")
	term := s.terminal("bash", "--norc", "--noprofile", "--noediting", "-i")
	term.prompt()
	return term
}

func (t *terminal) press(keys string) {
	_, err := t.master.WriteString(keys)
	require.NoError(t.T, err)
}

func (t *terminal) enter(line string) { t.press(line + "\n") }

// expect waits for new output that matches, and returns its last group.
func (t *terminal) expect(pattern string) (group string) {
	t.T.Helper()
	re := regexp.MustCompile(pattern)
	locktest.Eventually(t.T, "the screen shows "+pattern, func() bool {
		rest := t.screen.String()[t.seen:]
		at := re.FindStringSubmatchIndex(rest)
		if at != nil {
			t.seen += at[1]
			group = rest[at[len(at)-2]:at[len(at)-1]]
		}
		return at != nil
	})
	return group
}

// prompt waits for the shell's prompt, and returns the last exit code.
func (t *terminal) prompt() string {
	t.T.Helper()
	return t.expect(`\[rc=(\d+)\] `)
}

func (t *terminal) answer(name string) {
	t.T.Helper()
	t.expect(name + `\? `)
	t.enter("yes")
	t.awaitLog(name + "=yes")
}

func (t *terminal) resize(columns uint16) {
	conn, err := t.master.SyscallConn()
	require.NoError(t.T, err)
	require.NoError(t.T, conn.Control(func(fd uintptr) {
		require.NoError(t.T, unix.IoctlSetWinsize(int(fd), syscall.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: columns}))
	}))
}

func (t *terminal) hangUp() { _ = t.master.Close() }

// awaitSuspended waits until pid, and everything between it and the shell, has stopped.
func (t *terminal) awaitSuspended(pid int) {
	t.T.Helper()
	for pid != t.PID {
		t.awaitStopped(pid, true)
		var err error
		pid, err = strconv.Atoi(locktest.Ps(t.T, "ppid", pid))
		require.NoError(t.T, err)
	}
}
