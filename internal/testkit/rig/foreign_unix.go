//go:build unix

package rig

import (
	"context"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// ForeignHolder writes the lock file for a live process, with no gate.
func (s Sandbox) ForeignHolder(id string, taken time.Time) *locktest.Process {
	p := s.Sleeper()
	s.Write("record", locktest.Record(s.T, id, p.PID, "pnpm test", taken))
	require.NoError(s.T, os.Rename(s.In("record"), s.Path))
	return p
}

// DeadHolder writes the lock file for a process that is gone.
func (s Sandbox) DeadHolder() {
	s.Write(s.Path, locktest.Record(s.T, "dead", locktest.NoPID, "crashed", time.Now()))
}

// starvedRole releases a hold with no descriptor to spare, and lives on.
func starvedRole([]string) error {
	err := heavylock.Do(context.Background(), heavylock.Options{}, func(context.Context) error {
		return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{})
	})
	fmt.Println("released:", err)
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

func init() { roles["starved"] = starvedRole }
