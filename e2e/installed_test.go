//go:build linux && installed

package e2e

import (
	"archive/zip"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io/fs"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// This test installs a package, so it needs root on Debian: run mage dist installed.
func TestInstalledFromTheDeb(t *testing.T) {
	locktest.Need(t, "dpkg", "git", "rpm", "man", "bash", "zsh", "fish")
	s := sandbox{locktest.New(t)}
	packages := locktest.Root(t) + "/dist/heavy-lock_linux_" + runtime.GOARCH
	require.Contains(t, s.Run("rpm", "-qlp", packages+".rpm").Stdout.String(), "/usr/bin/heavy-lock\n")
	require.NoFileExists(t, "/usr/bin/heavy-lock", "this test would remove it")
	// A slim image tells dpkg to leave out man pages.
	s.Run("dpkg", "--path-include=*", "--install", packages+".deb")
	defer s.Run("dpkg", "--purge", "heavy-lock")
	s.doesItsJob("/usr/bin/heavy-lock")

	a := newAccount(s, "zsh")
	a.program = "/usr/bin/heavy-lock"
	a.installGo()
	a.setUp()
	a.requireLocksInNewShells()
	s.Run("dpkg-deb", "--raw-extract", packages+".deb", "upgrade")
	s.Run("go", append([]string{"-C", locktest.Root(t), "build", "-o", s.In("upgrade/usr/bin/heavy-lock")}, s.upgradedSource()...)...)
	s.Run("dpkg-deb", "-Znone", "--root-owner-group", "--build", "upgrade")
	s.Run("dpkg", "--path-include=*", "--install", "upgrade.deb")
	require.True(t, a.shimLocks("fly"))
	a.requireLocksInNewShells()

	flags := regexp.MustCompile(`(?m)^  (--[a-z-]+)`).FindAllStringSubmatch(s.Run("/usr/bin/heavy-lock", "--help").Stdout.String(), -1)
	require.Greater(t, len(flags), 10)
	page := s.Run("man", "--warnings", "heavy-lock")
	require.Empty(t, page.Stderr.String())
	fish := func(line string) string { return s.Run("fish", "-c", "complete -C $argv[1]", line).Stdout.String() }
	offered := fish("heavy-lock --")
	for _, flag := range flags {
		require.Contains(t, page.Stdout.String(), flag[1])
		require.Contains(t, offered, flag[1]+"\t")
	}

	// Our flag, the command's name, and the command's own argument.
	completions := map[string]string{"--no-w": "--no-wait", "--first -- dpkg-quer": "dpkg-query", "--first -- git rebas": "rebase"}
	for typed, want := range completions {
		require.Contains(t, fish("heavy-lock "+typed), want)
	}
	for setUp, shell := range map[string][]string{
		". /usr/share/bash-completion/bash_completion": {"bash", "--norc", "-i"},
		"autoload compinit; compinit -uD":              {"zsh", "-f", "-i"},
	} {
		term := s.terminal(shell[0], shell[1:]...)
		term.enter(setUp)
		for typed, want := range completions {
			// The line then prints its last word, as completed.
			term.enter(`heavy-lock() { for last; do :; done; echo "<$last>"; }`)
			term.enter("heavy-lock " + typed + "\t")
			term.expect("<" + want + ">")
		}
	}
}

// Building the archives compiles the standard library six times, so this test uses
// those that mage dist has written.
func TestInstalledFromAnArchive(t *testing.T) {
	s := parallel(t, "tar")
	s.Run("cp", "-r", locktest.Root(t)+"/dist", ".")

	sums := s.Read("dist/SHA256SUMS")
	for _, platform := range []string{"darwin_amd64", "darwin_arm64", "linux_amd64", "linux_arm64"} {
		name := "heavy-lock_" + platform + ".tar.gz"
		require.Contains(t, sums, fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(s.Read("dist/"+name))), name))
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
		require.Contains(t, sums, fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(packed)), name))
		files, err := zip.NewReader(strings.NewReader(packed), int64(len(packed)))
		require.NoError(t, err)
		program, err := fs.ReadFile(files, "heavy-lock.exe")
		require.NoError(t, err)
		require.Equal(t, "MZ", string(program[:2]))
	}
	s.doesItsJob(s.In(runtime.GOOS + "_" + runtime.GOARCH + "/heavy-lock"))
}
