//go:build unix

package heavylock_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"

	"github.com/heavylock/heavy-lock/heavylock"
)

func ExampleDo() {
	err := heavylock.Do(context.Background(), heavylock.Options{}, func(ctx context.Context) error {
		cmd := exec.CommandContext(ctx, "echo", "building")
		cmd.Stdout = os.Stdout
		if hold, ok := heavylock.FromContext(ctx); ok {
			cmd.Env = append(cmd.Environ(), hold.Env()...) // lets the child join
		}
		return cmd.Run()
	})
	fmt.Println(err)
	// Output:
	// building
	// <nil>
}

func ExampleAcquire() {
	hold, err := heavylock.Acquire(context.Background(), heavylock.Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer func() { _ = hold.Release() }()

	// With this context, a nested call joins the hold instead of waiting for it.
	ctx := heavylock.NewContext(context.Background(), hold)
	fmt.Println(heavylock.Do(ctx, heavylock.Options{}, func(context.Context) error { return nil }))
	// Output: <nil>
}

func ExampleTryAcquire() {
	_ = heavylock.Do(context.Background(), heavylock.Options{Command: "go vet"}, func(context.Context) error {
		_, err := heavylock.TryAcquire(context.Background(), heavylock.Options{})
		var busy *heavylock.BusyError
		if errors.As(err, &busy) && busy.Holder != nil {
			fmt.Println("busy with", busy.Holder.Command)
		}
		return nil
	})
	// Output: busy with go vet
}

func ExampleInspect() {
	status, err := heavylock.Inspect(context.Background(), heavylock.Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("held: %t, waiting: %d\n", status.Holder != nil, len(status.Waiters))
	// Output: held: false, waiting: 0
}

func ExampleRun() {
	cmd := exec.Command("go", "test", "./...")
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	if err := heavylock.Run(context.Background(), heavylock.Options{}, cmd); err != nil {
		log.Fatal(err)
	}
}

func ExampleHistory() {
	entries, err := heavylock.History(context.Background(), heavylock.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range entries {
		fmt.Printf("%q held the lock for %v\n", e.Command, e.Held)
	}
}
