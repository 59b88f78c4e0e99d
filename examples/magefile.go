//go:build mage

// Builds and tests ./hello under the lock. Try `mage all` in two terminals.
package main

import (
	"github.com/magefile/mage/mg"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/magehelpers"
	"github.com/heavylock/heavy-lock/magehelpers/sh"
)

// Build compiles the program.
func Build() error { return sh.RunLocked("go", "build", "-o", "bin/hello", "./hello") }

// Test runs its tests.
func Test() error { return sh.RunVLocked("go", "test", "./hello") }

// All builds and then tests, with no other run let in between.
func All() { magehelpers.SerialDeps(Build, Test) }

// Matrix builds for four platforms, two at a time.
func Matrix() {
	magehelpers.Configure(heavylock.Options{Steps: 2})
	mg.Deps(mg.F(buildFor, "linux"), mg.F(buildFor, "darwin"), mg.F(buildFor, "windows"), mg.F(buildFor, "freebsd"))
}

func buildFor(goos string) error {
	return sh.RunWithLocked(map[string]string{"GOOS": goos}, "go", "build", "-o", "bin/"+goos+"/", "./hello")
}

// Clean is light, so it does not wait for the lock.
func Clean() error { return sh.Rm("bin") }
