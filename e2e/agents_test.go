//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

func TestShimsLockBuildsThatNobodyHasEdited(t *testing.T) {
	s := parallel(t, "mage", "task", "make")
	s.Write("go.mod", "module example.com/app\n\ngo 1.23.0\n")
	s.Write("doc/doc.go", "package doc\n")
	s.Write("Makefile", "all:\n\tgo version\n\tgo -C doc vet .\n")
	s.Write("Taskfile.yml", "version: '3'\ntasks:\n  all: {cmds: [go version, go -C doc vet .]}\n")
	s.Write("magefile.go", `//go:build mage

package main

 import ("os"; "os/exec")

func All() error {
	cmd := exec.Command("go", "-C", "doc", "vet", ".")
	cmd.Stderr = os.Stderr
	return cmd.Run()
}
`)
	s.Run("heavy-lock", "--shim", "my shims", "go vet", "go test")
	for _, program := range []string{"make", "task", "mage"} {
		holder := s.holder()
		p := s.waiting(locktest.With(s.in(".", s.Command(program, "all")), "PATH="+s.In("my shims")+":"+os.Getenv("PATH")))
		holder.Finish()
		p.Exits(0)
		all := s.entries()
		require.Equal(t, "go -C doc vet .", all[len(all)-1].Command)
	}
	require.Len(t, s.entries(), 6)
}

func TestARetryKeepsItsPlace(t *testing.T) {
	for name, end := range map[string]syscall.Signal{"timeout": 0, "TERM": syscall.SIGTERM, "KILL": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
			retry := func() *locktest.Process { return s.waiting(s.wrapped("job", "note:retry")) }
			holder := s.holder()
			if end == 0 {
				// The limit must not end the run before it has stood in line.
				for limit := 50; ; limit *= 2 {
					p := s.Start(s.Command("heavy-lock", "--timeout", fmt.Sprint(limit, "ms"), "--", "job", "note:retry")).Exits(75)
					if strings.Contains(p.Stderr.String(), "waiting for pid") {
						break
					}
				}
			} else {
				p := retry()
				p.Signal(end)
				p.Wait()
			}
			waiters := []*locktest.Process{s.waiting(s.wrapped("job", "note:later"))}
			s.Write("sub/.keep", "")
			waiters = append(waiters, s.waiting(s.in("sub", s.wrapped("job", "note:retry"))), retry(), retry())
			require.Regexp(t, `\n1 .*/work +job note:retry\n2 .*later\n3 .*/sub +job note:retry\n4 .*/work +job note:retry\n`,
				s.Run("heavy-lock", "--status").Stdout.String(), "only in that very folder, and only once")
			holder.Finish()
			for _, p := range waiters {
				p.Exits(0)
			}
			require.Equal(t, "retry\nlater\nretry\n", s.Read("log"))
			s.RequireClean()
			require.Empty(t, s.places(), "getting the lock uses it up")
		})
	}
}

func (s sandbox) places() []string {
	paths, _ := filepath.Glob(s.History() + "/places/*")
	return paths
}

func TestAnEmptyPlaceDelaysNobodyAndDoesNotLast(t *testing.T) {
	s := parallel(t)
	holder := s.holder()
	for _, name := range []string{"soon", "late"} {
		p := s.waiting(s.wrapped("job", "note:"+name))
		p.Signal(syscall.SIGTERM)
		require.True(t, strings.HasSuffix(p.Exits(143).Stderr.String(), "\nheavy-lock: signal 15 (terminated) ended the wait; the command did not run\n"))
	}
	holder.Finish()
	s.RequireClean()
	s.Run("heavy-lock", "--no-wait", "--", "job", "note:soon")
	require.Len(t, s.places(), 1, "a free lock uses it up too")

	old := time.Now().Add(-3 * time.Minute)
	require.NoError(t, os.Chtimes(s.places()[0], old, old))
	s.holder()
	s.waiting(s.wrapped("true"))
	s.waiting(s.wrapped("job", "note:late")).Stderr.Await("1 ahead in line")
}

func TestALimitedWaitForAnAncestorGetsTheHint(t *testing.T) {
	for _, limit := range []string{"--no-wait", "--timeout=50ms"} {
		t.Run(limit, func(t *testing.T) {
			s := parallel(t)
			p := s.holderWithInheritedChild("heavy-lock " + limit + " -- true; echo $? >code")
			require.Equal(t, 75, s.AwaitPID("code"))
			require.Equal(t, 1, strings.Count(p.Stderr.String(), fmt.Sprintf("the holder, pid %d, is an ancestor of this run", p.PID)))
		})
	}
}

func TestAWaiterWhoseFolderIsReadOnlyFailsAtOnce(t *testing.T) {
	s := parallel(t)
	s.holder()
	s.chmod(s.Folder(), 0o555)
	require.Contains(t, s.Start(s.asUser("true")).Exits(1).Stderr.String(), "if a sandbox is the cause, make the folder "+s.Folder()+" ")
}

func TestGoToolRunsTheCommand(t *testing.T) {
	s := parallel(t)
	s.Write("main.go", "package main\n")
	s.newModule(locktest.Root(t))
	s.Run("go", "mod", "edit", "-require="+module+"@v0.0.0", "-tool="+module+"/cmd/heavy-lock")
	s.Write("go.sum", s.Read(filepath.Join(locktest.Root(t), "go.sum")))
	s.Run("go", "mod", "tidy")
	var file struct{ Require []struct{ Path string } }
	require.NoError(t, json.Unmarshal([]byte(s.Run("go", "mod", "edit", "-json").Stdout.String()), &file))
	require.Len(t, file.Require, 6)
	for _, required := range file.Require {
		require.Contains(t, s.Read(locktest.Root(t)+"/README.md"), required.Path, "the README says what it adds")
	}
	s.Start(s.Command("go", "tool", "heavy-lock", "--", "sh", "-c", `test -f "$HEAVY_PROCESS_LOCK" && exit 7`)).Exits(7)
}

func TestRulesThatAreAddedAtOnceAreAllKept(t *testing.T) {
	s := parallel(t)
	var adds []*locktest.Process
	for i := range 6 {
		adds = append(adds, s.Start(s.Command("heavy-lock", "--shim", "shims", "--add", fmt.Sprint("tool", i, " test"))))
	}
	for _, p := range adds {
		p.Exits(0)
	}
	require.Equal(t, 6, strings.Count(s.Read("shims/.heavy-lock-shims.json"), `"test"`))
	files, err := os.ReadDir(s.In("shims"))
	require.NoError(t, err)
	require.Len(t, files, 6+1)
}

// twoJobs is a recipe that ends only if another runs beside it, as it does with a jobserver.
const twoJobs = `touch "$1.began"; until [ -e a.began ] && [ -e b.began ]; do sleep 0.01; done; test -f "$HEAVY_PROCESS_LOCK"`

func TestMakeLocksOnceThroughItsShimAndKeepsItsJobserver(t *testing.T) {
	s := parallel(t, "make")
	s.Write("recipe.sh", twoJobs)
	s.Write("Makefile", "all:\n\t+make build\nbuild:\n\t$(MAKE) a b\na b:\n\tsh recipe.sh $@\n")
	s.Run("heavy-lock", "--shim", "shims")
	p := s.Start(locktest.With(s.Command(s.In("shims/make"), "-j2"), "PATH="+s.In("shims")+":"+os.Getenv("PATH"))).Exits(0)
	require.Empty(t, p.Stderr.String())
	require.Len(t, s.entries(), 1)
}

func TestARunThatGivesUpSaysWhatToDoNext(t *testing.T) {
	s := parallel(t)
	s.holder()
	said := func(limit string, env ...string) string {
		return s.Start(locktest.With(s.Command("heavy-lock", limit, "--", "true"), env...)).Exits(75).Stderr.String()
	}
	require.Regexp(t, "; the command did not run\n$", said("--no-wait"))
	require.Regexp(t, "; the command did not run\n$", said("--timeout=1", "HEAVY_LOCK_HISTORY=off"), "no place is kept")
	locktest.Eventually(t, "one has stood in line", func() bool {
		return strings.HasSuffix(said("--timeout=1"), "; the command did not run; run it again within two minutes, and it keeps its place\n")
	})
}
