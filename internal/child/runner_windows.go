package child

import (
	"context"
	"errors"
	"iter"
	"os"
	"os/exec"
	"os/signal"
)

// A Runner runs the command in our own console, which signals it directly.
type Runner struct{}

// NewRunner returns a Runner.
func NewRunner() *Runner { return &Runner{} }

// Waiting has nothing to watch: on Windows no run ever waits.
func (*Runner) Waiting() (ctx context.Context, end func() (Result, bool)) {
	return context.Background(), func() (Result, bool) { return Result{}, false }
}

// Run starts the command and returns when it has ended.
func (*Runner) Run(argv []string) (Result, error) {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // the command decides what Ctrl-C means
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return Result{}, err
	}
	return Result{Code: cmd.ProcessState.ExitCode()}, nil
}

// Exit ends this process with the result's code.
func (*Runner) Exit(result Result) { os.Exit(result.Code) }

func Candidates(string) iter.Seq2[string, error] { return func(func(string, error) bool) {} }
func Become([]string) error                      { return errors.ErrUnsupported }
