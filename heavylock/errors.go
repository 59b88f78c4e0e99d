package heavylock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/heavylock/heavy-lock/internal/record"
	"github.com/heavylock/heavy-lock/internal/text"
	"github.com/heavylock/heavy-lock/internal/wait"
)

const (
	opLocate  = "locate"
	opTake    = "take"
	opWait    = "wait for"
	opRelease = "release"
	opInspect = "inspect"
)

// Error is a failure of the lock itself, as opposed to the work under it.
type Error struct {
	Op   string // "locate", "take", "wait for", "release" or "inspect"
	Path string // the lock file
	Err  error  // the cause
}

// Error names the operation, the path and the cause, on one line.
func (e *Error) Error() string {
	return text.Escape(fmt.Sprintf("cannot %s the lock %s: %v", e.Op, e.Path, e.Err))
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// BusyError is how [TryAcquire] says that it would have had to wait.
type BusyError struct {
	// Holder is nil when the lock is free but others are ahead, or are just taking it.
	Holder *Holder

	why *wait.Busy
}

// Error names the holder, on one line.
func (e *BusyError) Error() string {
	if e.why != nil {
		return e.why.Error()
	}
	var busy wait.Busy
	if h := e.Holder; h != nil {
		busy.Holder = &record.Holder{PID: h.PID, Command: h.Command, Cwd: h.Cwd, StartedAt: h.StartedAt}
	}
	return busy.Error()
}

// withHint adds the way out to an error about an unusable path.
func withHint(path string, err error) error {
	refused := errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
	if folder := filepath.Dir(path); refused && errors.As(err, new(*fs.PathError)) {
		// Another path is the last resort: a run that has its own excludes nobody.
		return fmt.Errorf("%w; if a sandbox is the cause, make the folder %s and let the sandbox write there "+
			"(Claude Code: sandbox.filesystem.allowWrite; Codex: writable_roots under [sandbox_workspace_write]); "+
			"otherwise fix that, or set %s for every run to a file in a writable folder that supports hard links", err, folder, envPath)
	}
	return fmt.Errorf("%w; fix that, or set %s to a file in a writable folder that supports hard links", err, envPath)
}

// failure turns what ended a run's way to the lock into the error for its caller.
func failure(path string, err error) error {
	var busy *wait.Busy
	var inFile wait.FileError
	switch {
	case errors.As(err, &busy):
		return &BusyError{Holder: publicHolder(busy.Holder), why: busy}
	case errors.As(err, &inFile):
		return &Error{Op: opTake, Path: path, Err: withHint(path, inFile.Err)}
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return &Error{Op: opWait, Path: path, Err: err}
	}
	return &Error{Op: opTake, Path: path, Err: err}
}
