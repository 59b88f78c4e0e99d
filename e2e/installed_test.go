//go:build linux && installed

package e2e

import (
	"regexp"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// This test installs a package, so it needs root on Debian: run mage dist installed.
func TestInstalledFromTheDeb(t *testing.T) {
	locktest.Need(t, "dpkg", "git", "rpm", "man", "bash", "zsh", "fish")
	s, packages := sandbox{locktest.New(t)}, locktest.Root(t)+"/dist/heavy-lock_linux_"+runtime.GOARCH
	require.Contains(t, s.Run("rpm", "-qlp", packages+".rpm").Stdout.String(), "/usr/bin/heavy-lock\n")
	require.NoFileExists(t, "/usr/bin/heavy-lock", "this test would remove it")
	// A slim image tells dpkg to leave out man pages.
	s.Run("dpkg", "--path-include=*", "--install", packages+".deb")
	defer s.Run("dpkg", "--purge", "heavy-lock")
	s.doesItsJob("/usr/bin/heavy-lock")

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
