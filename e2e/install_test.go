//go:build unix

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// clone commits a copy of the source, and clones that by URL into "clone".
func (s sandbox) clone() {
	s.copySource(".", "origin")
	s.Start(locktest.With(s.Command("sh", "-ec", `
		git -C origin init -q
		git -C origin add .
		git -C origin -c user.name=test -c user.email=test@example.com commit -qm test
		git clone -q "file://$PWD/origin" clone`), "GIT_CONFIG_GLOBAL=/dev/null")).Exits(0)
}

// doesItsJob has two runs of an installed program share the default lock of an empty home.
func (s sandbox) doesItsJob(program string) {
	env := []string{"HEAVY_PROCESS_LOCK=", "HOME=" + s.In("home")}
	first := s.holding(locktest.With(s.Command(program, "--"), env...))
	require.FileExists(s.T, s.In("home/.cache/heavy-process.lock"))
	second := s.waiting(locktest.With(s.Command(program, "--", "echo", "second"), env...))
	first.Finish()
	require.Equal(s.T, "second\n", second.Exits(0).Stdout.String())
}

func TestInstallingFromAClone(t *testing.T) {
	s := parallel(t, "git")
	s.clone()
	s.Start(locktest.With(s.in("clone", s.Command("go", "install", "./cmd/heavy-lock")), "GOFLAGS=-buildvcs=auto", "CGO_ENABLED=0", "GOBIN="+s.In("bin"))).Exits(0)
	s.doesItsJob(s.In("bin/heavy-lock"))
	require.Regexp(t, `^heavy-lock v0\.0\.0-\d{14}-[0-9a-f]{12}\n$`, s.Run(s.In("bin/heavy-lock"), "--version").Stdout.String())

	app := s
	app.Dir = s.In("app")
	app.Write("main.go", libraryUser)
	app.newModule(s.In("clone"))
	s.Start(s.in("app", s.Command("go", "run", ".", "test", "-f", s.Path))).Exits(0)
}

func TestImportersStayLight(t *testing.T) {
	s := parallel(t, "mage")
	dir := mageDir(t)
	require.Contains(t, s.Read(dir+"/go.mod"), "\ngo 1.23.0\n")
	modules := s.Run("go", "-C", dir, "list", "-m", "all").Stdout.String()
	require.LessOrEqual(t, strings.Count(modules, "\n"), 20, modules)
}

func TestTheCommandLinksNeitherMageNorTestSupport(t *testing.T) {
	s := parallel(t)
	deps := s.Run("go", "-C", locktest.Root(t), "list", "-deps", "./cmd/heavy-lock").Stdout.String()
	require.Contains(t, deps, module+"/internal/acquire\n")
	require.NotContains(t, deps, "magefile")
	require.NotContains(t, deps, "testkit")
	require.NotContains(t, s.Run("env", "CGO_ENABLED=0", "go", "-C", locktest.Root(t), "list", "-deps", "./cmd/heavy-lock").Stdout.String(), "runtime/cgo")
}
