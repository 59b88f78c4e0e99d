//go:build mage

// The project's own chores. Run one with: go run github.com/magefile/mage test
package main

import (
	"github.com/heavylock/heavy-lock/magehelpers"
	"github.com/heavylock/heavy-lock/magehelpers/sh"
)

// actionlint is not in tools/go.mod because it and the linter need
// incompatible versions of one YAML module.
const actionlint = "github.com/rhysd/actionlint/cmd/actionlint@v1.7.12"

// Test runs all the tests.
func Test() error { return sh.RunVLocked("go", "test", "./...") }

// Portable runs all the tests on the mechanisms that macOS uses, in place of Linux's own.
func Portable() error { return sh.RunVLocked("go", "test", "-tags", "portable", "./...") }

// Compat checks that this build and the last version, from the git history, exclude each other.
func Compat() error { return tagged("compat", "Compat") }

// Stress runs 100,000 holds, alone and shared, under kills, with some that give way, wake and start locked commands.
func Stress() error {
	return sh.RunVLocked("go", "test", "./internal/acquire", "-v", "-count=1", "-timeout=0", "-run=TestNoTwoAreEverInside/mixed", "-holds=100000")
}

// Sandbox runs the command under the real bubblewrap.
func Sandbox() error { return tagged("sandbox", "Sandbox") }

// Installed tries the archives that Dist wrote. It also installs the .deb, tries it with its man page and
// completions, and removes it. It needs root on Debian.
func Installed() error { return tagged("installed", "Installed") }

// Real tries the guard, nested runs and the shims on real tools: Node, Python, Go,
// Turborepo, vitest, Make, CMake, zsh and fish. It installs Turborepo, vitest and pnpm with npm.
func Real() error { return tagged("real", "Real") }

// tagged runs the tests in e2e that a build tag adds.
func tagged(tag, prefix string) error {
	return sh.RunVLocked("go", "test", "-count=1", "-timeout=30m", "-tags", tag, "-run", "^Test"+prefix, "./e2e")
}

// Lint checks all Go code and the GitHub workflow.
func Lint() error {
	defer magehelpers.Hold()()
	linter, err := sh.Output("go", "-C", "tools", "tool", "-n", "golangci-lint")
	if err != nil {
		return err
	}
	for _, goos := range []string{"linux", "darwin", "windows"} {
		if err := sh.RunWithV(map[string]string{"GOOS": goos}, linter, "run", "./...", "./testdata/mage"); err != nil {
			return err
		}
	}
	return sh.RunV("go", "run", actionlint, ".github/workflows/test.yml")
}

// Bench measures heavy-lock against flock(1) and the last release. It needs Linux and the git history.
func Bench() error { return sh.RunVLocked("go", "run", "./internal/testkit/bench") }
