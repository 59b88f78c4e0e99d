package acquire

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/system/proc"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
	"github.com/heavylock/heavy-lock/internal/text"
)

// The values of Error.Op, which are public.
const (
	opLocate  = "locate"
	opTake    = "take"
	opWait    = "wait for"
	opRelease = "release"
	opInspect = "inspect"
)

// Error is heavylock.Error, which documents the fields. The two must have the same
// fields in the same order, so that one converts to the other.
type Error struct {
	Op   string
	Path string
	Err  error
}

func (e *Error) Error() string {
	return text.Escape(fmt.Sprintf("cannot %s the lock %s: %v", e.Op, e.Path, e.Err))
}

func (e *Error) Unwrap() error { return e.Err }

// A FileError is a failure at the lock's path, which another path may cure.
type FileError struct{ Err error }

func (e FileError) Error() string { return e.Err.Error() }
func (e FileError) Unwrap() error { return e.Err }

// takeError turns what ended a run's way to the lock into the error for its caller.
func takeError(path string, err error) error {
	var fileErr FileError
	switch {
	case errors.As(err, &fileErr):
		return &Error{Op: opTake, Path: path, Err: withHint(path, fileErr.Err)}
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return &Error{Op: opWait, Path: path, Err: err}
	}
	return &Error{Op: opTake, Path: path, Err: err}
}

// withHint adds the way out to an error about an unusable path.
func withHint(path string, err error) error {
	refused := errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
	if refused && errors.As(err, new(*fs.PathError)) {
		// Another path is the last resort: a run that has its own excludes nobody.
		return fmt.Errorf("%w; if a sandbox is the cause, make the folder %s and let the sandbox write there "+
			"(Claude Code: sandbox.filesystem.allowWrite; Codex: writable_roots under [sandbox_workspace_write], or the permission profile); "+
			"otherwise fix that, or set %s for every run to a file in a writable folder that supports hard links",
			err, filepath.Dir(path), settings.EnvPath)
	}
	return fmt.Errorf("%w; fix that, or set %s to a file in a writable folder that supports hard links", err, settings.EnvPath)
}

// Busy says why a run that would not wait did not get the lock.
type Busy struct {
	Holder  *record.Holder       // nil if the lock is free
	Named   *record.Note         // the run to name, if not Holder: the oldest member of a shared hold
	Blocked *safefile.InUseError // with no holder, what stopped the attempt
	Advice  string               // the place in line and the estimate, if any
	Waited  time.Duration        // the timeout that has passed, or 0
}

func (b *Busy) Error() string {
	if b.Advice != "" {
		return b.cause() + "; " + b.Advice
	}
	return b.cause()
}

func (b *Busy) cause() string {
	switch {
	case b.Holder != nil:
		named := b.Holder.Note()
		if b.Named != nil {
			named = *b.Named
		}
		cause := "the lock is held by " + Describe(named, time.Now().In(proc.Zone()))
		if named.Terms.Foreign() {
			cause += "; " + foreignPID(named.PID)
		}
		return cause
	case b.Blocked != nil:
		return "nobody is recorded as the holder, but " + text.Escape(b.Blocked.Error())
	}
	return "the lock is free, but other runs are ahead"
}
