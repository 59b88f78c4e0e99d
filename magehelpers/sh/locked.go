package sh

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/magehelpers/internal/hold"
)

// RunLocked is [Run] under the lock.
func RunLocked(cmd string, args ...string) error { return RunWithLocked(nil, cmd, args...) }

// RunVLocked is [RunV] under the lock.
func RunVLocked(cmd string, args ...string) error { return RunWithVLocked(nil, cmd, args...) }

// RunWithLocked is [RunWith] under the lock.
func RunWithLocked(env map[string]string, cmd string, args ...string) error {
	return locked(env, func(env map[string]string) error { return RunWith(env, cmd, args...) })
}

// RunWithVLocked is [RunWithV] under the lock.
func RunWithVLocked(env map[string]string, cmd string, args ...string) error {
	return locked(env, func(env map[string]string) error { return RunWithV(env, cmd, args...) })
}

// OutputLocked is [Output] under the lock.
func OutputLocked(cmd string, args ...string) (string, error) {
	return OutputWithLocked(nil, cmd, args...)
}

// OutputWithLocked is [OutputWith] under the lock.
func OutputWithLocked(env map[string]string, cmd string, args ...string) (out string, err error) {
	err = locked(env, func(env map[string]string) (err error) {
		out, err = OutputWith(env, cmd, args...)
		return err
	})
	return out, err
}

// ExecLocked is [Exec] under the lock. If the lock cannot be taken, ran is false.
func ExecLocked(env map[string]string, stdout, stderr io.Writer, cmd string, args ...string) (ran bool, err error) {
	err = locked(env, func(env map[string]string) (err error) {
		ran, err = Exec(env, stdout, stderr, cmd, args...)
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

// locked calls run under the lock, with env laid over the hold's variables.
func locked(env map[string]string, run func(env map[string]string) error) error {
	return hold.Do(context.Background(), false, func(held *heavylock.Hold) error {
		merged := map[string]string{}
		for _, variable := range held.Env() {
			key, value, _ := strings.Cut(variable, "=")
			merged[key] = value
		}
		maps.Copy(merged, env)
		return run(merged)
	})
}
