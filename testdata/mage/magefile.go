//go:build mage

// The targets that e2e/mage_test.go runs. job is that package's helper program.
package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/magefile/mage/mg"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/magehelpers"
	"github.com/heavylock/heavy-lock/magehelpers/sh"
)

// pair returns Mage's own form when BARE is set, and otherwise ours.
func pair[F any](bare, locked F) F {
	if os.Getenv("BARE") != "" {
		return bare
	}
	return locked
}

var (
	deps          = pair(mg.Deps, magehelpers.Deps)
	serialDeps    = pair(mg.SerialDeps, magehelpers.SerialDeps)
	ctxDeps       = pair(mg.CtxDeps, magehelpers.CtxDeps)
	serialCtxDeps = pair(mg.SerialCtxDeps, magehelpers.SerialCtxDeps)
)

// Sh runs a script through the form of sh that it names.
func Sh(form, script string) (err error) {
	env := map[string]string{"WITH": "with"}
	args := []string{"-c", script}
	var out string
	switch form {
	case "Run":
		err = pair(sh.Run, sh.RunLocked)("sh", args...)
	case "RunV":
		err = pair(sh.RunV, sh.RunVLocked)("sh", args...)
	case "RunWith":
		err = pair(sh.RunWith, sh.RunWithLocked)(env, "sh", args...)
	case "RunWithV":
		err = pair(sh.RunWithV, sh.RunWithVLocked)(env, "sh", args...)
	case "Output":
		out, err = pair(sh.Output, sh.OutputLocked)("sh", args...)
	case "OutputWith":
		out, err = pair(sh.OutputWith, sh.OutputWithLocked)(env, "sh", args...)
	case "RunCmd":
		err = pair(sh.RunCmd, sh.RunCmdLocked)("sh", "-c")(script)
	case "OutCmd":
		out, err = pair(sh.OutCmd, sh.OutCmdLocked)("sh", "-c")(script)
	case "Exec":
		var ran bool
		ran, err = pair(sh.Exec, sh.ExecLocked)(env, os.Stderr, os.Stdout, "sh", args...)
		out = fmt.Sprint(ran)
	}
	fmt.Printf("out=%q env=%v\n", out, env)
	return err
}

// Form runs `job` with the steps, split at commas, through the helper that it names.
func Form(ctx context.Context, form, steps string) error {
	work := func(context.Context) error { return sh.Run("job", strings.Split(steps, ",")...) }
	switch form {
	case "RunLocked":
		return sh.RunLocked("job", strings.Split(steps, ",")...)
	case "Hold":
		defer magehelpers.Hold()()
		return work(ctx)
	case "Do":
		return magehelpers.Do(ctx, work)
	case "Deps":
		deps(work)
	case "SerialDeps":
		serialDeps(work)
	case "CtxDeps":
		ctxDeps(ctx, work)
	case "SerialCtxDeps":
		serialCtxDeps(ctx, work)
	}
	return nil
}

type NS mg.Namespace

func (NS) Member()             { fmt.Println("member") }
func withArgs(s string, n int) { fmt.Println(s, n) }
func once()                    { fmt.Println("once") }
func panics()                  { panic("boom") }
func exits7() error            { return sh.Run("sh", "-c", "exit 7") }

// Once names each dependency through Mage and through every form of ours.
func Once(ctx context.Context) {
	mg.Deps(once)
	deps(once, NS.Member)
	serialDeps(once, mg.F(withArgs, "a", 1), mg.F(withArgs, "a", 2))
	ctxDeps(ctx, NS.Member, mg.F(withArgs, "a", 1))
	serialCtxDeps(ctx, mg.F(withArgs, "b", 1), once)
	mg.Deps(NS.Member, mg.F(withArgs, "b", 1))
}

func Panics()   { deps(panics) }
func Fails()    { serialDeps(exits7, once) }
func NotAFunc() { deps("text") }
func FailsInDo(ctx context.Context) error {
	return magehelpers.Do(ctx, func(context.Context) error { return exits7() })
}

const printID = "printenv HEAVY_PROCESS_LOCK_ID"

// ID prints the id that a locked command gets.
func ID() error { return sh.RunVLocked("sh", "-c", printID) }

// Nest prints the hold's id from every depth, each from another kind of child.
func Nest(ctx context.Context) {
	magehelpers.CtxDeps(ctx, ID, direct, func() error {
		defer magehelpers.Hold()()
		magehelpers.SerialDeps(func() error { return sh.RunV("sh", "-c", printID) })
		return magehelpers.Do(context.Background(), func(context.Context) error {
			return sh.RunV("heavy-lock", "--no-wait", "--", "sh", "-c", printID)
		})
	}, func() error { return sh.RunVLocked("mage", "-d", "$MAGE_DIR", "-w", ".", "id") })
}

// direct can only join through its context.
func direct(ctx context.Context) error {
	hold, err := heavylock.TryAcquire(ctx, heavylock.Options{Getenv: func(string) string { return "" }})
	if err != nil {
		return err
	}
	fmt.Println(strings.TrimPrefix(hold.Env()[0], "HEAVY_PROCESS_LOCK_ID="))
	return hold.Release()
}

func locked(steps string) error { return sh.RunLocked("job", strings.Split(steps, ",")...) }

// together lets locked commands work at once.
func together() { magehelpers.Configure(heavylock.Options{Steps: 4}) }

// Parallel has two heavy dependencies that run together.
func Parallel() {
	together()
	mg.Deps(mg.F(locked, "wait:a"), mg.F(locked, "wait:b"))
}

// SmallAndBig has a light command begin the hold, and a heavy one join it and fail.
func SmallAndBig() {
	together()
	mg.Deps(mg.F(locked, "wait:small"), func() error {
		if err := sh.Run("sh", "-c", "until [ -f smallpid ]; do sleep 0.01; done"); err != nil {
			return err
		}
		return sh.RunLocked("sh", "-c", "job alloc:100; touch smallgo; exit 1")
	})
}

// Impatient has one dependency give up while another goes on waiting.
func Impatient() {
	mg.Deps(mg.F(locked, "note:patient"), func() error {
		ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
		defer cancel()
		err := magehelpers.Do(ctx, func(context.Context) error { return sh.Run("job", "note:impatient") })
		return sh.Run("job", "note:"+err.Error())
	})
}

// Retries tries again after a failure.
func Retries() error {
	if err := locked("note:ran"); err == nil {
		return nil
	}
	return locked("note:ran")
}

// SurvivesTheGuard has a command outgrow the budget inside a hold, and goes on.
func SurvivesTheGuard() error {
	defer magehelpers.Hold()()
	err := locked("alloc:300,wait")
	fmt.Printf("out of memory: %t, exit code %d\n", errors.Is(err, heavylock.ErrOutOfMemory), sh.ExitStatus(err))
	return sh.RunLocked("sh", "-c", "echo ran on >log")
}

// Library runs `job` with the steps through the library alone.
func Library(ctx context.Context, steps string) error {
	return heavylock.Run(ctx, heavylock.Options{}, exec.Command("job", strings.Split(steps, ",")...))
}

// MageNeeding is Form with RunLocked, and a need in MiB.
func MageNeeding(mebibytes int, steps string) error {
	magehelpers.Configure(heavylock.Options{Memory: int64(mebibytes) << 20})
	return locked(steps)
}

// LibraryNeeding is Library with a need in MiB.
func LibraryNeeding(ctx context.Context, mebibytes int, steps string) error {
	return heavylock.Run(ctx, heavylock.Options{Memory: int64(mebibytes) << 20}, exec.Command("job", strings.Split(steps, ",")...))
}

// LightBesideHog runs a light locked command beside a heavy one, and prints how each ended.
func LightBesideHog(form string) {
	together()
	var lightErr, hogErr error
	light := func() { lightErr = locked("wait:light,alloc:20,wait:later") }
	run := sh.Run
	if form == "locked" {
		run = sh.RunLocked
	}
	hog := func() { hogErr = run("job", "wait:start", "alloc:300", "wait:hog") }
	if form == "plain under Deps" {
		magehelpers.Deps(light, hog)
	} else {
		mg.Deps(light, hog)
	}
	fmt.Printf("light: %v\nhog: %v\n", lightErr, hogErr)
}

// ProgramIsTheHog takes the memory itself, beside a light command.
func ProgramIsTheHog() error {
	defer magehelpers.Hold()()
	taken := bytes.Repeat([]byte{1}, 300<<20)
	defer runtime.KeepAlive(taken)
	return locked("wait:first,alloc:20,wait")
}

// TryEachWay prints whether the lock can be had at once, with each kind of options.
func TryEachWay(ctx context.Context) {
	try := func(name string, opts heavylock.Options) {
		_, err := heavylock.TryAcquire(ctx, opts)
		fmt.Printf("%s: %t\n", name, err == nil)
	}
	try("plain", heavylock.Options{})
	try("Getenv", heavylock.Options{Getenv: os.Getenv})
	try("Path", heavylock.Options{Path: os.Getenv("HEAVY_PROCESS_LOCK")})
}

// LockedInsideLibraryDo starts a locked command while the library has the lock, until go exists.
func LockedInsideLibraryDo(ctx context.Context) error {
	done := make(chan error)
	err := heavylock.Do(ctx, heavylock.Options{}, func(context.Context) error {
		go func() { done <- locked("note:ran") }()
		return sh.Run("job", "wait")
	})
	return errors.Join(err, <-done)
}

// Matrix runs three locked commands at once, in the form that it names. Each is $WORK,
// or else logs its start and end, and waits for w<$NAME><letter>go in between.
func Matrix(ctx context.Context, form string, steps int) error {
	opts := heavylock.Options{Steps: steps}
	magehelpers.Configure(opts)
	switch form {
	case "library":
		return heavylock.Do(ctx, opts, func(ctx context.Context) error {
			mg.CtxDeps(ctx, cells(form)...)
			return nil
		})
	case "locked Deps":
		magehelpers.Deps(cells(form)...)
	case "inside a hold":
		magehelpers.Configure(heavylock.Options{})
		magehelpers.SerialDeps(ID, mg.F(Matrix, "mg", steps))
	case "raised inside a hold":
		magehelpers.Configure(heavylock.Options{Steps: 1})
		magehelpers.SerialDeps(ID, mg.F(Matrix, "mg", steps))
	default:
		mg.Deps(cells(form)...)
	}
	return nil
}

func cells(form string) []any {
	return []any{mg.F(cell, form, "a"), mg.F(cell, form, "b"), mg.F(cell, form, "c")}
}

func cell(ctx context.Context, form, letter string) error {
	argv := strings.Fields(cmp.Or(os.Getenv("WORK"), "job note:in wait:w"+os.Getenv("NAME")+letter+" note:out"))
	if form == "library" {
		return heavylock.Run(ctx, heavylock.Options{}, exec.Command(argv[0], argv[1:]...))
	}
	if form == "Run" {
		return magehelpers.Run(ctx, exec.Command(argv[0], argv[1:]...))
	}
	err := sh.RunLocked(argv[0], argv[1:]...)
	if errors.Is(err, heavylock.ErrOutOfMemory) {
		_ = os.WriteFile("ended"+letter, nil, 0o644)
	}
	return err
}

// LightThenHeavy has two holds.
func LightThenHeavy() error { return errors.Join(locked("note:light"), locked("alloc:100,wait")) }

// Exit leaves without a release.
func Exit() {
	magehelpers.Hold()
	os.Exit(3)
}

// Early starts a child that cannot join the hold that follows.
func Early() {
	mg.Deps(func() error { return sh.RunV("sh", "-c", "job wait:a; heavy-lock --no-wait -- true") }, func() error {
		if err := sh.Run("job", "wait:b"); err != nil {
			return err
		}
		defer magehelpers.Hold()()
		return sh.Run("job", "wait:c")
	})
}

// Sibling starts a light child during another dependency's hold.
func Sibling() {
	mg.Deps(func() { magehelpers.Deps(func() error { return sh.Run("job", "wait:a") }) }, func() error {
		if err := sh.Run("job", "wait:b"); err != nil {
			return err
		}
		return sh.Run("heavy-lock", "--", "job", "wait:c")
	})
}

// ServerAndTests runs a locked server until its two locked tests are done.
func ServerAndTests() {
	mg.Deps(mg.F(locked, "wait:server"), func() error {
		if err := sh.Run("sh", "-c", "until [ -f serverpid ]; do sleep 0.01; done"); err != nil {
			return err
		}
		return errors.Join(locked("note:first"), sh.RunLocked("touch", "servergo"))
	})
}

// BusyAndNext has a locked command keep a processor busy for longer than one may idle.
func BusyAndNext() {
	mg.Deps(func() error {
		return sh.RunLocked("perl", "-e", `mkdir "busy"; 1 while time - $^T < 13; exec "job", "note:busy"`)
	}, func() error {
		if err := sh.Run("sh", "-c", "until [ -d busy ]; do sleep 0.01; done"); err != nil {
			return err
		}
		return locked("note:next")
	})
}

// WaitsForItself waits for its own hold, in the way that it names.
func WaitsForItself(ctx context.Context, way string) error {
	cmd := exec.Command("heavy-lock", "--", "true")
	cmd.Stderr = os.Stderr
	if way == "Acquire" {
		if _, err := heavylock.Acquire(ctx, heavylock.Options{}); err != nil {
			return err
		}
		return heavylock.Run(ctx, heavylock.Options{}, cmd)
	}
	return heavylock.Do(ctx, heavylock.Options{}, func(context.Context) error {
		if way == "child" {
			return cmd.Run()
		}
		return heavylock.Run(ctx, heavylock.Options{}, cmd)
	})
}

// LockedAfterAPause has a hold in which it does nothing until its input ends, and then runs a locked command.
func LockedAfterAPause(ctx context.Context, way string) error {
	return magehelpers.Do(ctx, func(ctx context.Context) error {
		fmt.Println("held")
		_, _ = io.Copy(io.Discard, os.Stdin)
		if way == "library" {
			return heavylock.Run(ctx, heavylock.Options{}, exec.Command("job", "note:later"))
		}
		return locked("note:later")
	})
}
