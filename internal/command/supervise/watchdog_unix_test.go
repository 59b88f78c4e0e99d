//go:build unix

package supervise

import (
	"fmt"
	"io"
	"log"
	"os"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// The shell watchdog is the one that macOS uses.
var watchdogs = map[string]func() (watchdog, error){"native": newWatchdog, "shell": newShellWatchdog}

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "watchdog" {
		watchdogUntilEOF(os.Args[2], os.Args[3])
		return
	}
	locktest.Main(m)
}

func watchdogUntilEOF(kind, group string) {
	g, err := watchdogs[kind]()
	if err != nil {
		log.Fatal(err)
	}
	pid, _ := strconv.Atoi(group)
	g.watch(pid)
	fmt.Println("watching")
	_, _ = io.Copy(io.Discard, os.Stdin)
	g.dismiss()
}

func TestWatchdog(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	for kind := range watchdogs {
		start := func(t *testing.T) (s locktest.Sandbox, owner, watched *locktest.Process) {
			s = locktest.New(t)
			watched = s.Start(s.Command("sh", "-c", "exec 3<&0; cat <&3 & echo $! >grandchild; wait"))
			s.AwaitPID("grandchild")
			owner = s.Start(s.Command(self, "watchdog", kind, strconv.Itoa(watched.PID)))
			owner.Stdout.Await("watching")
			return s, owner, watched
		}
		t.Run(kind+" kills the group, and no other", func(t *testing.T) {
			s, owner, watched := start(t)
			bystander := s.Sleeper()
			owner.SignalGroup(syscall.SIGKILL)
			watched.Exits(-int(syscall.SIGKILL))
			bystander.Finish()
		})
		t.Run(kind+" spares it once dismissed", func(t *testing.T) {
			_, owner, watched := start(t)
			owner.Finish()
			watched.Finish()
		})
	}
}
