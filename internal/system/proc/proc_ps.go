//go:build unix && !linux && !darwin

package proc

import (
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

var (
	state     = psState
	started   = psStarted
	startTime = psStartTime
)

func everyState() (map[int]State, error) { return nil, errors.ErrUnsupported }

func environ(int) ([]string, error) { return nil, errors.ErrUnsupported }

func args(pid int) ([]string, error) {
	data, err := unix.SysctlRaw("kern.proc.args", pid)
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00"), err
}
