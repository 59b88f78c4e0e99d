//go:build unix

package e2e

import (
	"archive/zip"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io/fs"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// clone commits a copy of the source, and clones that by URL into "clone".
func (s sandbox) clone() {
	s.copyCheckout("origin")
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
	s.Start(locktest.With(s.in("clone", s.Command("go", "install", "./cmd/heavy-lock")), "CGO_ENABLED=0", "GOBIN="+s.In("bin"))).Exits(0)
	s.doesItsJob(s.In("bin/heavy-lock"))
	require.Regexp(t, `^heavy-lock v0\.0\.0-\d{14}-[0-9a-f]{12}\n$`, s.Run(s.In("bin/heavy-lock"), "--version").Stdout.String())

	app := s
	app.Dir = s.In("app")
	app.Write("main.go", libraryUser)
	app.newModule(s.In("clone"))
	s.Start(s.in("app", s.Command("go", "run", ".", "test", "-f", s.Path))).Exits(0)
}

func TestInstallingFromAnArchive(t *testing.T) {
	s := parallel(t, "mage", "tar")
	s.copyCheckout(".")
	dist := s.Start(s.in(".", s.Command("mage", "archives")))
	for range 5 { // with a cold cache, this compiles the standard library six times
		locktest.Poll(dist.Exited)
	}
	dist.Exits(0)

	var sums string
	for _, platform := range []string{"darwin_amd64", "darwin_arm64", "linux_amd64", "linux_arm64"} {
		name := "heavy-lock_" + platform + ".tar.gz"
		sums += fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(s.Read("dist/"+name))), name)
		s.Run("sh", "-c", "mkdir $0 && tar -xzf $1 -C $0", platform, "dist/"+name)
		for _, file := range []string{"LICENSE", "man/heavy-lock.1", "completions/heavy-lock.bash", "completions/_heavy-lock", "completions/heavy-lock.fish"} {
			require.FileExists(t, s.In(platform+"/"+file))
		}
		runsPs := strings.Contains(s.Read(platform+"/heavy-lock"), "ps printed nothing")
		require.Equal(t, strings.HasPrefix(platform, "linux"), runsPs, "%s: macOS must not", platform)
		if strings.HasPrefix(platform, "linux") {
			binary, err := elf.Open(s.In(platform + "/heavy-lock"))
			require.NoError(t, err)
			require.Nil(t, binary.Section(".interp"), "it is static")
			require.NoError(t, binary.Close())
		}
	}
	for _, name := range []string{"heavy-lock_windows_amd64.zip", "heavy-lock_windows_arm64.zip"} {
		packed := s.Read("dist/" + name)
		sums += fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(packed)), name)
		files, err := zip.NewReader(strings.NewReader(packed), int64(len(packed)))
		require.NoError(t, err)
		program, err := fs.ReadFile(files, "heavy-lock.exe")
		require.NoError(t, err)
		require.Equal(t, "MZ", string(program[:2]))
	}
	require.Equal(t, sums, s.Read("dist/SHA256SUMS"))
	s.doesItsJob(s.In(runtime.GOOS + "_" + runtime.GOARCH + "/heavy-lock"))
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
	require.Contains(t, deps, module+"/heavylock\n")
	require.NotContains(t, deps, "magefile")
	require.NotContains(t, deps, "testkit")
	require.NotContains(t, s.Run("env", "CGO_ENABLED=0", "go", "-C", locktest.Root(t), "list", "-deps", "./cmd/heavy-lock").Stdout.String(), "runtime/cgo")
}
