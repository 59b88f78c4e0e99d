package supervise

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/heavylock/heavy-lock/internal/command/winjob"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// terminating is Ctrl-C or Ctrl-Break, and the closing of the console.
var terminating = []syscall.Signal{syscall.SIGINT, syscall.SIGTERM}

// A Runner runs the command in our own console, which signals it directly. So
// nothing is forwarded, and the command decides what Ctrl-C means.
type Runner struct{ signals chan os.Signal }

// NewRunner starts catching signals.
func NewRunner() *Runner {
	r := &Runner{signals: make(chan os.Signal, 1)}
	for _, sig := range terminating {
		signal.Notify(r.signals, sig)
	}
	return r
}

// Waiting returns a context that a terminating signal cancels, until end.
func (r *Runner) Waiting() (ctx context.Context, end func() (Result, bool)) {
	return waiting(r.signals)
}

// AdoptOrphans has nothing to do: they stay in the command's job.
func (*Runner) AdoptOrphans(string) {}

// LeaveGroupIf has nothing to do: Run never ends what a command leaves.
func (*Runner) LeaveGroupIf(func() bool) {}

// Run starts the command and returns when it has ended. What it leaves running
// is neither killed nor waited for.
func (r *Runner) Run(argv []string, watch proctree.Watch) (Result, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	if errors.Is(cmd.Err, exec.ErrDot) { // cmd.exe looks in the working folder too
		cmd.Path, cmd.Err = filepath.Abs(cmd.Path)
	}
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	spent, err := winjob.Run(cmd, watch)
	if err != nil && !errors.As(err, new(*exec.ExitError)) {
		return Result{}, err
	}
	return Result{Code: cmd.ProcessState.ExitCode(), Spent: spent, CutShort: len(r.signals) > 0}, nil
}

// Exit ends this process with the result's code, all 32 bits of it.
func (*Runner) Exit(result Result) { os.Exit(result.Code) }

// Candidates yields each file on PATH that runs by a program's name.
func Candidates(name string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
			path, err := exec.LookPath(cmp.Or(folder, ".") + `\` + name)
			if err == nil && !yield(path, nil) {
				return
			}
		}
	}
}

// Become runs the program at the path argv[0], and exits as it did, since
// Windows has no exec. It returns only if that cannot start.
func Become(argv []string) error {
	r := NewRunner()
	result, err := r.Run(argv, proctree.Unwatched)
	if err == nil {
		r.Exit(result)
	}
	return err
}

// StdinIsTerminal reports whether a person may be at the keys.
func StdinIsTerminal() bool {
	var mode uint32
	return syscall.GetConsoleMode(syscall.Stdin, &mode) == nil
}
