//go:build unix

package lock_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/heavylock/heavy-lock/internal/acquire"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

var background = context.Background()

func TestARunKilledAtAnyStepIsClearedAway(t *testing.T) {
	for _, step := range []string{"opened the gate", "entered the gate", "drafted", "judged stale", "renamed", "linked", "unlinked", "left the gate"} {
		t.Run(step, func(t *testing.T) {
			s := rig.Parallel(t)
			s.DeadHolder()
			s.KilledAt(step)
			s.Free()
		})
	}
	for _, step := range []string{"made a pipe", "wrote a note", "queued"} {
		t.Run(step, func(t *testing.T) {
			s := rig.Parallel(t)
			s.ForeignHolder("peer", time.Now()) // one of ours would clear the line itself
			s.KilledAt(step)
			require.DirExists(t, s.Path+".queue")
			next := s.Queue("next", rig.NeverPolls)
			require.NoError(t, os.Remove(s.Path))
			next.Served()
			s.RequireClean()
		})
	}
}

func TestAHolderKilledDuringItsReleaseIsFollowed(t *testing.T) {
	for _, step := range []string{"unlinked", "left the gate"} {
		t.Run(step, func(t *testing.T) {
			s := rig.Parallel(t)
			p := s.Start(locktest.With(s.Role("hold", "doomed"), "KILL_AT="+step))
			p.Stdout.Await("held")
			waiters := s.QueueMany(3)
			_ = p.Stdin.Close()
			rig.ServeInOrder(t, waiters...)
			s.RequireClean()
		})
	}
}

func TestClearingSparesTheFilesOfLiveRuns(t *testing.T) {
	s := rig.Parallel(t)
	s.KilledAt("drafted")
	others := []string{"heavy.lock." + record.NewID() + ".draft", "heavy.lock." + record.NewID() + ".stale", "unrelated.draft"}
	for _, name := range others {
		s.Write(filepath.Join(s.Folder(), name), "")
	}
	require.NoError(t, s.Hold().Release())
	require.ElementsMatch(t, others, s.Files())

	// A ticket that is still being made is no more at risk.
	s = rig.New(t)
	pause, made, resume := rig.PauseAt(t, "wrote a note")
	hold := s.Hold()
	w := s.StartWait("slow", pause)
	made()
	require.NoError(t, hold.Release())
	entries, err := os.ReadDir(s.Path + ".queue")
	require.NoError(t, err)
	require.Len(t, entries, 2)
	resume()
	w.Served()
}

func TestALiveHolderThatADeadRunDisplacedIsPutBack(t *testing.T) {
	s := rig.Parallel(t)
	s.DeadHolder()
	s.KilledAt("renamed")
	stale, err := filepath.Glob(s.Path + ".*.stale")
	require.NoError(t, err)
	s.Write(stale[0], locktest.Record(t, "displaced", s.Sleeper().PID, "pnpm test", time.Now()))
	require.Equal(t, "displaced", s.Busy(background, s.Options()).ID)
}

func TestAnIDInADeadGateCannotPointElsewhere(t *testing.T) {
	s := rig.Parallel(t)
	s.Write("precious.draft", "data")
	require.NoError(t, os.Mkdir(s.Path+".x", 0o777))
	s.Write(s.Path+".gate", locktest.Record(t, "x/../../work/precious", locktest.NoPID, "x", time.Now()))
	s.Hold()
	require.Equal(t, "data", s.Read("precious.draft"))
}

var obstacles = map[string]func(s rig.Sandbox, path string) error{
	"symlink": func(s rig.Sandbox, path string) error {
		s.Write("target", "data")
		return os.Symlink(s.In("target"), path)
	},
	"dangling symlink": func(s rig.Sandbox, path string) error { return os.Symlink(s.In("target"), path) },
	"folder symlink":   func(s rig.Sandbox, path string) error { return os.Symlink(s.Dir, path) },
	"pipe":             func(_ rig.Sandbox, path string) error { return unix.Mkfifo(path, 0o666) },
	"huge file":        func(s rig.Sandbox, path string) error { s.Write(path, "data"); return os.Truncate(path, 1<<32) },
	"folder":           func(s rig.Sandbox, path string) error { s.Write(path+"/file", "data"); return nil },
}

// obstruct returns a check that the obstacle, and what it points to, is whole.
func obstruct(s rig.Sandbox, kind, path string) (untouched func()) {
	require.NoError(s.T, obstacles[kind](s, path))
	look := func() []string {
		if kind == "folder" {
			return rig.Snapshot(s.T, path+"/file")
		}
		return append(rig.Snapshot(s.T, path), rig.Snapshot(s.T, s.Dir)...)
	}
	before := look()
	return func() { require.Equal(s.T, before, look()) }
}

func TestAnObstacleAtAFileThatExclusionNeedsIsAnError(t *testing.T) {
	for kind := range obstacles {
		for _, suffix := range []string{"", ".gate", ".reclaim", ".ID.draft"} {
			t.Run(kind+" at lock"+suffix, func(t *testing.T) {
				s := rig.Parallel(t)
				id := record.NewID()
				suffix := strings.Replace(suffix, "ID", id, 1)
				if suffix != "" {
					s.DeadHolder()
				}
				untouched := obstruct(s, kind, s.Path+suffix)
				if kind == "folder" {
					s.AgeReclaimFolder()
				}
				err := s.StartWait("test", func(r *rig.Run) { r.ID = id }).Result()
				require.ErrorContains(t, err, s.Path+suffix)
				require.ErrorAs(t, err, new(acquire.FileError), "which gets the hint to set HEAVY_PROCESS_LOCK")
				untouched()
				require.Subset(t, []string{"heavy.lock", "heavy.lock" + suffix}, s.Files())
			})
		}
	}
}

func TestAnObstacleAtADeadRunsFilesIsLeftWhole(t *testing.T) {
	for kind := range obstacles {
		for _, suffix := range []string{".draft", ".stale"} {
			t.Run(kind+" at "+suffix, func(t *testing.T) {
				s := rig.Parallel(t)
				id := record.NewID()
				s.Write(s.Path+".gate", locktest.Record(t, id, locktest.NoPID, "crashed", time.Now()))
				untouched := obstruct(s, kind, s.Path+"."+id+suffix)
				s.Hold()
				untouched()
			})
		}
	}
}

func TestAnObstacleInTheLineIsWorkedAround(t *testing.T) {
	ticket := ".queue/" + strings.Repeat("0", 20) + "-8388608-x"
	for kind := range obstacles {
		for _, suffix := range []string{".queue", ".queue/junk", ticket, ticket + ".json", ticket + ".new"} {
			if kind == "pipe" && strings.HasPrefix(suffix, ticket) {
				continue // that is what a dead waiter leaves
			}
			t.Run(kind+" at lock"+suffix, func(t *testing.T) {
				s := rig.Parallel(t)
				require.NoError(t, os.MkdirAll(filepath.Dir(s.Path+suffix), 0o777))
				untouched := obstruct(s, kind, s.Path+suffix)
				hold := s.Hold()
				w := s.Queue("waiter")
				require.NotNil(t, s.Status().Holder)
				require.NoError(t, hold.Release())
				w.Served()
				untouched()
			})
		}
	}
}

func TestNoHardLinksIsAnError(t *testing.T) {
	s := rig.Parallel(t)
	err := s.StartWait("test", rig.At("link", func() error { return syscall.EPERM })).Result()
	require.EqualError(t, err, "cannot make a hard link: operation not permitted")
	require.ErrorAs(t, err, new(acquire.FileError))
	require.ErrorIs(t, err, syscall.EPERM)
	s.RequireClean()
}

// With both files gone nothing excludes the waiter: docs/protocol.md states the limit.
func TestTheFolderDeletedDuringAHoldAndAWait(t *testing.T) {
	s := rig.Parallel(t)
	hold := s.Hold()
	w := s.Queue("waiter")
	require.NoError(t, os.Rename(s.Folder(), s.In("deleted")))
	require.NoError(t, w.Result())
	require.NoError(t, hold.Release())
	require.Equal(t, []string{"heavy.lock", "heavy.lock.gate"}, s.Files(), "the old holder spares the new one's files")
	w.Served()
	s.RequireClean()
}
