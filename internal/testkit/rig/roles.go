package rig

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"testing"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/failpoint"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

var roles = map[string]func(args []string) error{
	"hold":          holdRole,
	"contend":       contendRole,
	"witness":       witnessRole,
	"lockedWitness": lockedWitnessRole,
	"run":           runRole,
}

// Main runs a package's tests, or the role that the first argument names: the
// test binary doubles as the other processes.
func Main(m *testing.M) {
	failpoint.Observe(observe)
	if len(os.Args) > 1 && roles[os.Args[1]] != nil {
		if err := roles[os.Args[1]](os.Args[2:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	locktest.Main(m)
}

// holdRole holds the lock as args[0] until stdin ends. Like every role, it dies
// at the step that KILL_AT names.
func holdRole(args []string) error {
	return heavylock.Do(context.Background(), heavylock.Options{Command: args[0], Memory: 1 << 20}, func(context.Context) error {
		fmt.Println("held")
		_, err := io.Copy(io.Discard, os.Stdin)
		return err
	})
}

// runRole runs args under the lock, until stdin ends.
func runRole(args []string) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()
	return heavylock.Run(context.Background(), heavylock.Options{}, exec.CommandContext(ctx, args[0], args[1:]...))
}
