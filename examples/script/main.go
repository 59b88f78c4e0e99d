// Command script builds and tests ./hello under one hold, with the library
// alone. Run it from the examples folder: go run ./script
package main

import (
	"context"
	"log"
	"os"
	"os/exec"
	"os/signal"

	"github.com/heavylock/heavy-lock/heavylock"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := heavylock.Do(ctx, heavylock.Options{Command: "build and test hello"}, func(ctx context.Context) error {
		if err := run(ctx, "go", "build", "-o", "bin/hello", "./hello"); err != nil {
			return err
		}
		return run(ctx, "go", "test", "./hello")
	})
	stop()
	if err != nil {
		log.Fatal(err) // only now: exiting inside Do would skip the release
	}
}

// run starts a command inside the hold, which ctx carries.
func run(ctx context.Context, name string, args ...string) error {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	return heavylock.Run(ctx, heavylock.Options{}, cmd)
}
