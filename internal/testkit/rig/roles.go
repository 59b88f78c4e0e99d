//go:build unix

package rig

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/step"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

var roles = map[string]func(args []string) error{"hold": holdRole, "contend": contendRole, "witness": witnessRole, "run": runRole, "starved": starvedRole}

// Main runs a package's tests, or the role that the first argument names: the
// test binary doubles as the other processes.
func Main(m *testing.M) {
	step.Observe(observe)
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
	return heavylock.Do(context.Background(), heavylock.Options{Command: args[0]}, func(context.Context) error {
		fmt.Println("held")
		_, err := io.Copy(io.Discard, os.Stdin)
		return err
	})
}

// witnessRole is the work under the lock. It keeps a kernel lock of its own,
// which a second process inside would fail to get, and which a killed one frees.
// It logs args[0], or "X" for an overlap. With a second argument it dies inside.
func witnessRole(args []string) error {
	marks, err := os.OpenFile("witness", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer marks.Close()
	if syscall.Flock(int(marks.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		args = []string{"X"}
	}
	defer func() { _ = syscall.Flock(int(marks.Fd()), syscall.LOCK_UN) }()
	_, err = marks.WriteString(args[0])
	time.Sleep(500 * time.Microsecond)
	if len(args) > 1 {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}
	return err
}

// contendRole takes the lock until it is killed. args is a seed, and whether to
// cancel some waits.
func contendRole(args []string) error {
	seed, _ := strconv.ParseUint(args[0], 10, 64)
	random := rand.New(rand.NewPCG(seed, 0))
	for {
		limit, work := time.Hour, []string{"."}
		if args[1] == "true" && random.IntN(5) == 0 {
			limit = time.Duration(random.IntN(5000)) * time.Microsecond
		}
		if random.IntN(25) == 0 {
			work = []string{"k", "die"}
		}
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		err := heavylock.Do(ctx, heavylock.Options{PollInterval: 5 * time.Millisecond, Stderr: io.Discard}, func(context.Context) error { return witnessRole(work) })
		if cancel(); err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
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

// starvedRole releases a hold with no descriptor to spare, and lives on.
func starvedRole([]string) error {
	err := heavylock.Do(context.Background(), heavylock.Options{}, func(context.Context) error {
		return syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{})
	})
	fmt.Println("released:", err)
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}
