//go:build unix

package proc

import (
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// These ask the real ps. FreeBSD has nothing else, and Linux needs it for a time
// zone that only the C library can read.

func psState(pid int) (State, error) {
	out, err := ps(pid, "ppid,pgid,stat")
	if err != nil {
		return State{}, err
	}
	var s State
	var flags string
	if _, err := fmt.Sscan(out, &s.Parent, &s.Group, &flags); err != nil {
		return State{}, fmt.Errorf("ps printed %q: %w", out, err)
	}
	s.Zombie = flags[0] == 'Z' && !strings.Contains(flags, "l") // l: other threads still run
	s.Stopped = flags[0] == 'T'
	return s, nil
}

func psStarted(pid int) (time.Time, error) {
	out, err := ps(pid, "lstart", "TZ=UTC0")
	if err != nil {
		return time.Time{}, err
	}
	return time.Parse(time.ANSIC, out)
}

func psStartTime(pid int) (string, error) { return ps(pid, "lstart") }

// ps returns the given comma-separated columns of one process, trimmed.
func ps(pid int, columns string, env ...string) (string, error) {
	var args []string
	for _, column := range strings.Split(columns, ",") {
		args = append(args, "-o", column+"=")
	}
	cmd := exec.Command("ps", append(args, "-p", strconv.Itoa(pid))...)
	cmd.Env = append(append(cmd.Environ(), "LC_ALL=C"), env...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of reach of Ctrl-C and Ctrl-Z
	out, err := cmd.Output()
	// The command's own loop may have collected ps first. What it printed still stands.
	if err != nil && !errors.Is(err, syscall.ECHILD) {
		return "", fmt.Errorf("ps: %w", err)
	}
	text := strings.TrimSpace(string(out))
	if text == "" {
		return "", errors.New("ps printed nothing")
	}
	return text, nil
}
