package heavylock

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/heavylock/heavy-lock/internal/settings"
)

const (
	envPath = "HEAVY_PROCESS_LOCK"
	envID   = "HEAVY_PROCESS_LOCK_ID"
	envCI   = "CI"
)

// Options adjusts one call. The zero value is what most programs want.
type Options struct {
	// Path is the lock file. The default is HEAVY_PROCESS_LOCK, and then
	// ~/.cache/heavy-process.lock. A call that sets it may rely on exclusion,
	// so it ignores HEAVY_LOCK_SLOTS. It keeps no history.
	Path string

	// Command is how waiters name this run. The default is this process's
	// arguments, joined by spaces.
	Command string

	// PollInterval is how often a waiter checks on the holder. The default is
	// one second. A holder from this package wakes the next waiter itself.
	PollInterval time.Duration

	// Getenv reads the variables that docs/reference.md lists. An empty value
	// is an unset one. The default is os.Getenv.
	Getenv func(string) string

	// Stderr receives the lines that a waiter prints, one Write each. The
	// default is os.Stderr. The run does not wait for a Write that blocks, so
	// such a Write may end after the call that made it.
	Stderr io.Writer

	// First goes ahead of every waiter that did not ask for it, as
	// HEAVY_LOCK_FIRST does. It never interrupts a holder.
	First bool

	// Memory is the bytes that the work needs, for a run that shares the lock
	// through HEAVY_LOCK_SLOTS. The default is learned from the history.
	Memory int64

	// Alone lets nothing run beside the work, whatever HEAVY_LOCK_SLOTS says.
	// A call that would join a shared hold cannot have that, and fails.
	Alone bool
}

func (o Options) withDefaults() Options {
	o.Command = cmp.Or(o.Command, strings.Join(os.Args, " "))
	if o.PollInterval <= 0 {
		o.PollInterval = time.Second
	}
	if o.Getenv == nil {
		o.Getenv = os.Getenv
	}
	if o.Stderr == nil {
		o.Stderr = os.Stderr
	}
	return o
}

func (o Options) settings() (s settings.Settings, err error) {
	if o.Path == "" {
		s, err = settings.Read(o.Getenv)
	}
	s.First = o.First || o.Getenv(settings.EnvFirst) != ""
	if s.Need = min(o.Memory, 1<<52); o.Memory < 0 {
		err = &settings.BadValue{Name: "Options.Memory", Err: fmt.Errorf("takes a number of bytes, not %d", o.Memory)}
	}
	if o.Alone {
		s.Slots = 1
	}
	return s, err
}

// accept refuses a hold that was joined, if it is not what the call asked for.
func (o Options) accept(joined *Hold) (*Hold, error) {
	if !o.Alone || !joined.taking.withOthers {
		return joined, nil
	}
	return nil, &Error{Op: opTake, Path: joined.taking.path, Err: errors.Join(joined.Release(), &settings.BadValue{
		Name: "--alone", Err: errors.New("cannot be honoured inside a shared hold; put it, or Options.Alone, on the outer run"),
	})}
}

// lockPath applies rule 1. The path is absolute, so that it outlasts a change
// of folder in this process or a child.
func (o Options) lockPath() (string, error) {
	path := cmp.Or(o.Path, o.Getenv(envPath))
	if path == "" {
		home := o.Getenv(settings.EnvHome)
		if home == "" {
			return "~/.cache/heavy-process.lock", fmt.Errorf("%s is not set; set it, or set %s to a file", settings.EnvHome, envPath)
		}
		path = filepath.Join(home, ".cache", "heavy-process.lock")
	}
	if err := settings.Unexpanded(path); err != nil {
		return path, fmt.Errorf("%w, here or in other implementations; set %s to an absolute path", err, envPath)
	}
	if os.IsPathSeparator(path[len(path)-1]) {
		return path, withHint(path, fmt.Errorf("%s names a folder", path))
	}
	if filepath.IsAbs(path) {
		return path, nil
	}
	if os.IsPathSeparator(path[0]) || filepath.VolumeName(path) != "" { // \x or C:x, on Windows
		return filepath.Abs(path)
	}
	// Unlike filepath.Abs, this resolves ".." as the kernel does when $PWD
	// passes through a symlink.
	cwd, err := syscall.Getwd()
	if err != nil {
		return path, fmt.Errorf("no working folder: %w; set %s to an absolute path", err, envPath)
	}
	return filepath.Join(cwd, path), nil
}

// samePath reports whether two absolute paths are spellings of one lock.
func samePath(a, b string) bool {
	if a == b {
		return true
	}
	dirA, nameA := filepath.Split(a)
	dirB, nameB := filepath.Split(b)
	infoA, errA := os.Stat(dirA)
	infoB, errB := os.Stat(dirB)
	return nameA == nameB && errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
