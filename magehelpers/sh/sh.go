// Package sh is Mage's sh, plus a ...Locked form of each function that runs a
// command. Change the import, then add the word to the heavy calls.
//
// A ...Locked function waits for the lock, or shares the hold that this
// process has. By default, one locked command works at a time: see Steps in
// magehelpers.Configure. It gives the hold's variables to its own command only. That
// command is ended, with all that it has started, if Mage ends first.
package sh

import (
	"io"

	"github.com/magefile/mage/sh"
)

// Run is Mage's [sh.Run].
func Run(cmd string, args ...string) error { return sh.Run(cmd, args...) }

// RunV is Mage's [sh.RunV].
func RunV(cmd string, args ...string) error { return sh.RunV(cmd, args...) }

// RunWith is Mage's [sh.RunWith].
func RunWith(env map[string]string, cmd string, args ...string) error {
	return sh.RunWith(env, cmd, args...)
}

// RunWithV is Mage's [sh.RunWithV].
func RunWithV(env map[string]string, cmd string, args ...string) error {
	return sh.RunWithV(env, cmd, args...)
}

// Output is Mage's [sh.Output].
func Output(cmd string, args ...string) (string, error) { return sh.Output(cmd, args...) }

// OutputWith is Mage's [sh.OutputWith].
func OutputWith(env map[string]string, cmd string, args ...string) (string, error) {
	return sh.OutputWith(env, cmd, args...)
}

// Exec is Mage's [sh.Exec].
func Exec(env map[string]string, stdout, stderr io.Writer, cmd string, args ...string) (ran bool, err error) {
	return sh.Exec(env, stdout, stderr, cmd, args...)
}

// RunCmd is Mage's [sh.RunCmd].
func RunCmd(cmd string, args ...string) func(args ...string) error { return sh.RunCmd(cmd, args...) }

// OutCmd is Mage's [sh.OutCmd].
func OutCmd(cmd string, args ...string) func(args ...string) (string, error) {
	return sh.OutCmd(cmd, args...)
}

// CmdRan is Mage's [sh.CmdRan].
func CmdRan(err error) bool { return sh.CmdRan(err) }

// ExitStatus is Mage's [sh.ExitStatus].
func ExitStatus(err error) int { return sh.ExitStatus(err) }

// Rm is Mage's [sh.Rm].
func Rm(path string) error { return sh.Rm(path) }

// Copy is Mage's [sh.Copy].
func Copy(dst, src string) error { return sh.Copy(dst, src) }
