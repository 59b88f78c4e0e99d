//go:build unix

package heavylock

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

func (s sandbox) killedAt(step string) {
	p := s.Start(locktest.With(s.role("hold", "doomed"), "KILL_AT="+step))
	_ = p.Stdin.Close()
	p.Exits(-int(syscall.SIGKILL))
}

func TestARunKilledAtAnyStepIsClearedAway(t *testing.T) {
	for _, step := range []string{"opened the gate", "entered the gate", "drafted", "judged stale", "renamed", "linked", "unlinked", "left the gate"} {
		t.Run(step, func(t *testing.T) {
			s := parallel(t)
			s.deadHolder()
			s.killedAt(step)
			s.ageReclaimFolder()
			s.free()
		})
	}
	for _, step := range []string{"made a pipe", "wrote a note", "queued"} {
		t.Run(step, func(t *testing.T) {
			s := parallel(t)
			hold := s.hold()
			s.killedAt(step)
			require.DirExists(t, s.Path+".queue")
			next := s.queue("next", neverPolls)
			require.NoError(t, hold.Release())
			next.served()
			s.RequireClean()
		})
	}
}

func TestAHolderKilledDuringItsReleaseIsFollowed(t *testing.T) {
	for _, step := range []string{"unlinked", "left the gate"} {
		t.Run(step, func(t *testing.T) {
			s := parallel(t)
			p := s.Start(locktest.With(s.role("hold", "doomed"), "KILL_AT="+step))
			p.Stdout.Await("held")
			waiters := s.queueMany(3)
			_ = p.Stdin.Close()
			serveInOrder(t, waiters...)
			s.RequireClean()
		})
	}
}

func TestClearingSparesTheFilesOfLiveRuns(t *testing.T) {
	s := parallel(t)
	s.killedAt("drafted")
	others := []string{"heavy.lock." + newID() + ".draft", "heavy.lock." + newID() + ".stale", "unrelated.draft"}
	for _, name := range others {
		s.Write(filepath.Join(s.Folder(), name), "")
	}
	require.NoError(t, s.hold().Release())
	require.ElementsMatch(t, others, s.Files())

	// A ticket that is still being made is no more at risk.
	s = sandbox{locktest.New(t)}
	pause, made, resume := pauseAt(t, "wrote a note")
	hold, w := s.hold(), s.startWait("slow", pause)
	made()
	require.NoError(t, hold.Release())
	entries, err := os.ReadDir(s.Path + ".queue")
	require.NoError(t, err)
	require.Len(t, entries, 2)
	resume()
	w.served()
}

func TestALiveHolderThatADeadRunDisplacedIsPutBack(t *testing.T) {
	s := parallel(t)
	s.deadHolder()
	s.killedAt("renamed")
	stale, err := filepath.Glob(s.Path + ".*.stale")
	require.NoError(t, err)
	s.Write(stale[0], locktest.Record(t, "displaced", s.Sleeper().PID, "pnpm test", time.Now()))
	require.Equal(t, "displaced", s.busy(background, s.options()).ID)
}

func TestAnIDInADeadGateCannotPointElsewhere(t *testing.T) {
	s := parallel(t)
	s.Write("precious.draft", "data")
	require.NoError(t, os.Mkdir(s.Path+".x", 0o777))
	s.Write(s.Path+".gate", locktest.Record(t, "x/../../work/precious", locktest.NoPID, "x", time.Now()))
	s.hold()
	require.Equal(t, "data", s.Read("precious.draft"))
}

var obstacles = map[string]func(s sandbox, path string) error{
	"symlink":          func(s sandbox, path string) error { s.Write("target", "data"); return os.Symlink(s.In("target"), path) },
	"dangling symlink": func(s sandbox, path string) error { return os.Symlink(s.In("target"), path) },
	"folder symlink":   func(s sandbox, path string) error { return os.Symlink(s.Dir, path) },
	"pipe":             func(_ sandbox, path string) error { return unix.Mkfifo(path, 0o666) },
	"huge file":        func(s sandbox, path string) error { s.Write(path, "data"); return os.Truncate(path, 1<<32) },
	"folder":           func(s sandbox, path string) error { s.Write(path+"/file", "data"); return nil },
}

// obstruct returns a check that the obstacle, and what it points to, is whole.
func (s sandbox) obstruct(kind, path string) (untouched func()) {
	require.NoError(s.T, obstacles[kind](s, path))
	look := func() []string {
		if kind == "folder" {
			return snapshot(s.T, path+"/file")
		}
		return append(snapshot(s.T, path), snapshot(s.T, s.Dir)...)
	}
	before := look()
	return func() { require.Equal(s.T, before, look()) }
}

func TestAnObstacleAtAFileThatExclusionNeedsIsAnError(t *testing.T) {
	for kind := range obstacles {
		for _, suffix := range []string{"", ".gate", ".reclaim", ".ID.draft"} {
			t.Run(kind+" at lock"+suffix, func(t *testing.T) {
				s, id := parallel(t), newID()
				suffix := strings.Replace(suffix, "ID", id, 1)
				if suffix != "" {
					s.deadHolder()
				}
				untouched := s.obstruct(kind, s.Path+suffix)
				if kind == "folder" {
					s.ageReclaimFolder()
				}
				err := s.startWait("test", func(r *run) { r.me.ID = id }).result()
				require.ErrorContains(t, err, s.Path+suffix)
				require.ErrorContains(t, err, "set HEAVY_PROCESS_LOCK")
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
				s, id := parallel(t), newID()
				s.Write(s.Path+".gate", locktest.Record(t, id, locktest.NoPID, "crashed", time.Now()))
				untouched := s.obstruct(kind, s.Path+"."+id+suffix)
				s.hold()
				untouched()
			})
		}
	}
}

func TestAnObstacleInTheLineIsWorkedAround(t *testing.T) {
	ticket := ".queue/" + strings.Repeat("0", arrivalDigits) + "-8388608-x"
	for kind := range obstacles {
		for _, suffix := range []string{".queue", ".queue/junk", ticket, ticket + ".json", ticket + ".new"} {
			if kind == "pipe" && strings.HasPrefix(suffix, ticket) {
				continue // that is what a dead waiter leaves
			}
			t.Run(kind+" at lock"+suffix, func(t *testing.T) {
				s := parallel(t)
				require.NoError(t, os.MkdirAll(filepath.Dir(s.Path+suffix), 0o777))
				untouched := s.obstruct(kind, s.Path+suffix)
				hold, w := s.hold(), s.queue("waiter")
				require.NotNil(t, s.status().Holder)
				require.NoError(t, hold.Release())
				w.served()
				untouched()
			})
		}
	}
}

func TestNoHardLinksIsAnError(t *testing.T) {
	s := parallel(t)
	err := s.startWait("test", func(r *run) { r.lock.link = func(string, string) error { return syscall.EPERM } }).result()
	require.EqualError(t, err, "cannot take the lock "+s.Path+": cannot make a hard link: operation not permitted; "+
		"fix that, or set HEAVY_PROCESS_LOCK to a file in a writable folder that supports hard links")
	require.ErrorIs(t, err, syscall.EPERM)
	s.RequireClean()
}

// With both files gone nothing excludes the waiter: docs/protocol.md states the limit.
func TestTheFolderDeletedDuringAHoldAndAWait(t *testing.T) {
	s := parallel(t)
	hold, w := s.hold(), s.queue("waiter")
	require.NoError(t, os.Rename(s.Folder(), s.In("deleted")))
	require.NoError(t, w.result())
	require.NoError(t, hold.Release())
	require.Equal(t, []string{"heavy.lock", "heavy.lock.gate"}, s.Files(), "the old holder spares the new one's files")
	w.served()
	s.RequireClean()
}
