//go:build mage

// The project's own chores. Run one with: go run github.com/magefile/mage test
package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/heavylock/heavy-lock/magehelpers"
	"github.com/heavylock/heavy-lock/magehelpers/sh"
)

// actionlint is not in tools/go.mod because it and the linter need
// incompatible versions of one YAML module.
const actionlint = "github.com/rhysd/actionlint/cmd/actionlint@v1.7.12"

// Test runs all the tests.
func Test() error { return sh.RunVLocked("go", "test", "./...") }

// Compat runs released builds, from the git history, beside this one.
func Compat() error { return tagged("compat", "Compat") }

// tagged runs the tests in e2e that a build tag adds.
func tagged(tag, prefix string) error {
	return sh.RunVLocked("go", "test", "-count=1", "-tags", tag, "-run", "^Test"+prefix, "./e2e")
}

// Lint checks all Go code and the GitHub workflow.
func Lint() error {
	defer magehelpers.Hold()()
	linter, err := sh.Output("go", "-C", "tools", "tool", "-n", "golangci-lint")
	if err != nil {
		return err
	}
	if err := sh.RunV(linter, "run", "./...", "./testdata/mage"); err != nil {
		return err
	}
	return sh.RunV("go", "run", actionlint, ".github/workflows/test.yml")
}

// Bench measures heavy-lock against flock(1). It needs Linux.
func Bench() error { return sh.RunVLocked("go", "run", "./internal/testkit/bench") }

// Dist writes an archive for each platform, and their checksums, to dist/.
func Dist() error {
	defer magehelpers.Hold()()
	if err := sh.Rm("dist"); err != nil {
		return err
	}
	var sums strings.Builder
	for _, goos := range []string{"darwin", "linux"} {
		for _, goarch := range []string{"amd64", "arm64"} {
			path, err := archive(goos, goarch)
			if err != nil {
				return err
			}
			data, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(data), filepath.Base(path))
		}
	}
	return os.WriteFile("dist/SHA256SUMS", []byte(sums.String()), 0o644)
}

func archive(goos, goarch string) (string, error) {
	const stage = "dist/stage"
	defer func() { _ = sh.Rm(stage) }()
	env := map[string]string{"CGO_ENABLED": "0", "GOOS": goos, "GOARCH": goarch}
	if err := sh.RunWith(env, "go", "build", "-trimpath", "-ldflags=-s -w", "-o", stage+"/", "./cmd/heavy-lock"); err != nil {
		return "", err
	}
	if err := sh.Copy(stage+"/LICENSE", "LICENSE"); err != nil {
		return "", err
	}
	path := fmt.Sprintf("dist/heavy-lock_%s_%s.tar.gz", goos, goarch)
	return path, sh.Run("tar", "-czf", path, "-C", stage, "heavy-lock", "LICENSE")
}
