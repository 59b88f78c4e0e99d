//go:build unix

package e2e

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// copySource copies a folder of the project to dir, so that builds write nothing in ours.
func (s sandbox) copySource(folder, dir string) {
	root := filepath.Join(locktest.Root(s.T), folder)
	require.NoError(s.T, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && (path == ".git" || path == "dist" || entry.Name() == "bin"):
			return fs.SkipDir
		case entry.Type().IsRegular():
			s.Write(filepath.Join(dir, path), s.Read(filepath.Join(root, path)))
		}
		return err
	}))
}

// in runs cmd from a subfolder.
func (s sandbox) in(dir string, cmd *exec.Cmd) *exec.Cmd {
	cmd.Dir = s.In(dir)
	return locktest.With(cmd, "PWD="+cmd.Dir, "MAGEFILE_CACHE="+s.In("mage-cache"))
}

func TestEachExampleBuildsAndTestsUnderTheLock(t *testing.T) {
	for _, line := range []string{"mage all", "task all", "task heavy:run:all", "make -j2", "go run ./script"} {
		t.Run(line, func(t *testing.T) {
			args := strings.Fields(line)
			s := parallel(t, args[0])
			// In a module of their own, the examples use the packages that Go has built for this test.
			s.copySource("examples", "examples")
			s.copySource("taskfile", "taskfile")
			s.newModule(locktest.Root(t))
			holder := s.holder()
			p := s.waiting(s.in("examples", s.Command(args[0], args[1:]...)))
			require.NoFileExists(t, s.In("examples/bin/hello"))
			holder.Finish()
			require.Regexp(t, `ok\s+\S+/examples/hello`, p.Exits(0).Stdout.String())
			require.Equal(t, "Hello, world!\n", s.Run(s.In("examples/bin/hello")).Stdout.String())
			s.RequireClean()
		})
	}
}

const libraryUser = `package main

import (
	"context"
	"log"
	"os"
	"os/exec"

	"github.com/heavylock/heavy-lock/heavylock"
)

func main() {
	for range 3 {
		err := heavylock.Do(context.Background(), heavylock.Options{}, func(context.Context) error {
			return exec.Command(os.Args[1], os.Args[2:]...).Run()
		})
		if err != nil {
			log.Fatal(err)
		}
	}
}
`

func TestFourKindsOfBuildNeverOverlap(t *testing.T) {
	s := parallel(t, "mage", "task", "make")
	s.Write("step.sh", "echo in >>../log; sleep 0.05; echo out >>../log")
	const step = "sh ../step.sh"
	s.Write("task/Taskfile.yml", "version: '3'\ntasks:\n  default: {deps: [a, b, c]}\n"+
		"  a: heavy-lock -- "+step+"\n  b: heavy-lock -- "+step+"\n  c: heavy-lock -- "+step+"\n")
	s.Write("make/Makefile", "all: a b c\na b c:\n\theavy-lock -- "+step+"\n")
	s.Write("mage/.keep", "")
	s.Write("library/main.go", libraryUser)
	s.newModule(locktest.Root(t))
	mage := s
	mage.Dir = s.In("mage")

	holder := s.holder()
	var builds []*locktest.Process
	for _, cmd := range []*exec.Cmd{
		mage.mage("sh", "Run", step, "sh", "Run", step, "sh", "Run", step),
		s.in("task", s.Command("task")),
		s.in("make", s.Command("make", "-j3")),
		s.in("library", s.Command("go", "run", ".", "sh", "../step.sh")),
	} {
		builds = append(builds, s.waiting(cmd))
	}
	holder.Finish()
	for _, p := range builds {
		p.Exits(0)
	}
	require.Equal(t, strings.Repeat("in\nout\n", 12), s.Read("log"))
	s.RequireClean()
}

// The rest are limits that docs/task-and-make.md states.

func TestGroupedOutputHidesTheWaitingLineUntilTheEnd(t *testing.T) {
	lines := [][]string{{"task", "-s"}}
	if help, _ := exec.Command("make", "--help").Output(); strings.Contains(string(help), "--output-sync") {
		lines = append(lines, []string{"make", "-s", "-j2", "-O"}) // the Make 3.81 of macOS cannot group output
	}
	for _, args := range lines {
		t.Run(args[0], func(t *testing.T) {
			s := parallel(t, args[0])
			s.Write("Taskfile.yml", "version: '3'\noutput: group\ntasks:\n  default: heavy-lock -- job wait\n")
			s.Write("Makefile", "all:\n\theavy-lock -- job wait\n")
			holder := s.holder()
			p := s.Start(s.Command(args[0], args[1:]...))
			locktest.Eventually(t, "it queues", func() bool { return strings.Contains(s.Run("heavy-lock", "--status").Stdout.String(), "job wait") })
			s.waiting(s.wrapped("true")) // by now it has had its say
			holder.Finish()
			s.AwaitPID("pid")
			require.Empty(t, p.Stdout.String()+p.Stderr.String())
			s.Write("go", "")
			require.Contains(t, p.Exits(0).Stdout.String()+p.Stderr.String(), "waiting for pid")
		})
	}
}
