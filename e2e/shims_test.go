//go:build unix

package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// upgradedSource returns the flags with which go builds a later version, whose usual rules lock cargo fly.
func (s sandbox) upgradedSource() []string {
	usual := locktest.Root(s.T) + "/internal/command/rule/usual.go"
	s.Write("usual.go.txt", strings.Replace(s.Read(usual), `"cargo build|`, `"cargo fly|build|`, 1))
	s.Write("overlay.json", `{"Replace": {"`+usual+`": "`+s.In("usual.go.txt")+`"}}`)
	return []string{"-overlay", s.In("overlay.json"), "./cmd/heavy-lock"}
}

// shimLocks reports whether the account's shim for cargo takes the lock for a subcommand.
func (a account) shimLocks(subcommand string, env ...string) bool {
	return a.Start(locktest.With(a.command(a.at(".heavy-shims/cargo"), subcommand), env...)).Exits(0).Stdout.String() == "locked\n"
}

func TestShimsFollowAnUpgradeByGoInstall(t *testing.T) {
	a := newAccount(parallel(t), "bash")
	a.program = a.In("bin/heavy-lock")
	install := func(args ...string) {
		a.Start(locktest.With(a.Command("go", append([]string{"-C", locktest.Root(t), "install"}, args...)...), "GOBIN="+a.In("bin"))).Exits(0)
	}
	install("./cmd/heavy-lock")
	a.installGo()
	a.setUp()
	require.False(t, a.shimLocks("fly"))

	install(a.upgradedSource()...)
	require.True(t, a.shimLocks("fly"))
	require.False(t, a.shimLocks("--version"))
	a.requireLocksInNewShells()

	a.chmod(a.program, 0o644)
	require.True(t, a.shimLocks("build"), "a program that cannot start leaves the work to the shim")
	require.NoError(t, os.Remove(a.program))
	require.True(t, a.shimLocks("build"), "and so does one that is gone")
}

func TestShimsFollowALinkToAVersionedFile(t *testing.T) {
	a := newAccount(parallel(t), "bash")
	a.Run("sh", "-c", `mkdir bin v1 && cp "$0" v1 && ln -s ../v1/heavy-lock bin`, a.program)
	a.program = a.In("bin/heavy-lock")
	a.Start(a.command(a.In("v1/heavy-lock"), "--setup")).Exits(0)
	a.Run("go", append([]string{"-C", locktest.Root(t), "build", "-o", a.In("v2/heavy-lock")}, a.upgradedSource()...)...)
	a.Run("ln", "-sf", "../v2/heavy-lock", "bin")
	require.True(t, a.shimLocks("fly"))
}

func TestShimsThatGoRunWroteFollowNothing(t *testing.T) {
	s := parallel(t)
	s.Run("go", "-C", locktest.Root(t), "run", "./cmd/heavy-lock", "--shim", s.In("shims"), "job")
	require.Contains(t, s.Read("shims/.heavy-lock-shims.json"), `"source":{}`)
	s.Run(s.In("shims/job"))
	require.Len(t, s.entries(), 1)
}

func TestShimsAreLinksToOneReadOnlyCopy(t *testing.T) {
	s := parallel(t)
	s.Run("heavy-lock", "--shim", "shims", "one", "other")
	one, err := os.Lstat(s.In("shims/one"))
	require.NoError(t, err)
	other, err := os.Lstat(s.In("shims/other"))
	require.NoError(t, err)
	require.True(t, os.SameFile(one, other))
	require.Equal(t, "-r-xr-xr-x", one.Mode().String())
}

func TestAShimIgnoresCI(t *testing.T) {
	a := newAccount(parallel(t), "bash")
	a.setUp()
	require.True(t, a.shimLocks("test", "CI=true"))
	a.Write(a.at(".config/heavy-lock/config.toml"), "slots = many")
	a.Start(locktest.With(a.command(a.at(".heavy-shims/cargo"), "test"), "CI=true")).Exits(2)
	require.Equal(t, "\n", a.Start(locktest.With(a.command(a.program, "--", "cargo", "test"), "CI=true")).Exits(0).Stdout.String())
}

func TestAToolThatInstallsBesideItselfNeverHasAShim(t *testing.T) {
	a := newAccount(parallel(t), "bash")
	a.Run("cp", "tools/cargo", "tools/corepack")
	a.Run("cp", "tools/cargo", "tools/pnpm")
	a.setUp()
	require.NoFileExists(t, a.at(".heavy-shims/corepack"))
	require.Contains(t, a.Start(a.Command("heavy-lock", "--shim", "shims", "mise run")).Exits(2).Stderr.String(), "mise cannot have a shim")

	// A stored folder may have one, and a pnpm that corepack has replaced.
	manifest := a.at(".heavy-shims/.heavy-lock-shims.json")
	a.Write(manifest, strings.Replace(a.Read(manifest), `"rules":null`, `"rules":[["corepack","<command>"],["just","test"]]`, 1))
	a.Run("cp", a.at(".heavy-shims/cargo"), a.at(".heavy-shims/corepack"))
	a.Run("ln", "-sf", a.In("tools/pnpm"), a.at(".heavy-shims/pnpm"))
	require.Regexp(t, "The shim for corepack was removed.*\n.*/pnpm is not a shim any more", a.setUp())
	require.NoFileExists(t, a.at(".heavy-shims/corepack"))
	require.FileExists(t, a.at(".heavy-shims/just"))
	require.Equal(t, a.Read("tools/pnpm"), a.Read(a.at(".heavy-shims/pnpm")))
}
