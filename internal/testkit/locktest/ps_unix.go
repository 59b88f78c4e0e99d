//go:build unix

package locktest

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Ps returns one column of the real ps for a process, or "" if it is gone.
func Ps(t *testing.T, column string, pid int, env ...string) string {
	t.Helper()
	cmd := exec.Command("ps", "-o", column+"=", "-p", strconv.Itoa(pid))
	cmd.Env = append(append(os.Environ(), "LC_ALL=C"), env...)
	out, err := cmd.Output()
	require.NotNil(t, cmd.ProcessState, "cannot run ps: %v", err)
	return strings.TrimSpace(string(out))
}

// Stopped reports whether a signal has stopped the process.
func Stopped(t *testing.T, pid int) bool { return strings.HasPrefix(Ps(t, "stat", pid), "T") }

// Ended reports whether the process is gone, or a zombie.
func Ended(t *testing.T, pid int) bool {
	state := Ps(t, "stat", pid)
	return state == "" || state[0] == 'Z' && !strings.Contains(state, "l")
}

// Record returns a lock file as another implementation would write it for pid.
// For a process that is gone it has an old start time.
func Record(t *testing.T, id string, pid int, command string, taken time.Time) string {
	t.Helper()
	started := Ps(t, "lstart", pid)
	if started == "" {
		started = "Sat Sep 26 12:00:00 2020"
	}
	quoted, err := json.Marshal(command)
	require.NoError(t, err)
	return fmt.Sprintf(`{"id":%q,"pid":%d,"processStartedAt":%q,"command":%s,"cwd":"/repo","startedAtMs":%d}`,
		id, pid, started, quoted, taken.UnixMilli())
}

// NoPID is above the pid limit of every supported system.
const NoPID = 1 << 23
