package sh

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/magefile/mage/mg"

	"github.com/heavylock/heavy-lock/magehelpers/internal/hold"
)

// RunLocked is [Run] under the lock.
func RunLocked(cmd string, args ...string) error { return RunWithLocked(nil, cmd, args...) }

// RunVLocked is [RunV] under the lock.
func RunVLocked(cmd string, args ...string) error { return RunWithVLocked(nil, cmd, args...) }

// RunWithLocked is [RunWith] under the lock.
func RunWithLocked(env map[string]string, cmd string, args ...string) error {
	var stdout io.Writer
	if mg.Verbose() {
		stdout = os.Stdout
	}
	_, err := ExecLocked(env, stdout, os.Stderr, cmd, args...)
	return err
}

// RunWithVLocked is [RunWithV] under the lock.
func RunWithVLocked(env map[string]string, cmd string, args ...string) error {
	_, err := ExecLocked(env, os.Stdout, os.Stderr, cmd, args...)
	return err
}

// OutputLocked is [Output] under the lock.
func OutputLocked(cmd string, args ...string) (string, error) {
	return OutputWithLocked(nil, cmd, args...)
}

// OutputWithLocked is [OutputWith] under the lock.
func OutputWithLocked(env map[string]string, cmd string, args ...string) (out string, err error) {
	var stdout strings.Builder
	_, err = ExecLocked(env, &stdout, os.Stderr, cmd, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

// ExecLocked is [Exec] under the lock. If the lock cannot be taken, ran is false.
func ExecLocked(env map[string]string, stdout, stderr io.Writer, cmd string, args ...string) (ran bool, err error) {
	argv := append([]string{cmd}, args...)
	err = hold.DoCommand(context.Background(), argv, func(step hold.Step) (err error) {
		ran, err = execute(step, env, stdout, stderr, argv)
		return err
	})
	return ran, err
}

// RunCmdLocked is [RunCmd], with each call of the result under the lock.
func RunCmdLocked(cmd string, args ...string) func(args ...string) error {
	return func(more ...string) error { return RunLocked(cmd, slices.Concat(args, more)...) }
}

// OutCmdLocked is [OutCmd], with each call of the result under the lock.
func OutCmdLocked(cmd string, args ...string) func(args ...string) (string, error) {
	return func(more ...string) (string, error) { return OutputLocked(cmd, slices.Concat(args, more)...) }
}
