package acquire

import (
	"context"
	"errors"
	"fmt"

	"github.com/heavylock/heavy-lock/internal/explain"
	"github.com/heavylock/heavy-lock/internal/text"
)

// The values of Error.Op, which are public.
const (
	OpLocate  = "locate"
	OpTake    = "take"
	OpWait    = "wait for"
	OpRelease = "release"
	OpInspect = "inspect"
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
		return &Error{Op: OpTake, Path: path, Err: explain.WithPathHint(path, fileErr.Err)}
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return &Error{Op: OpWait, Path: path, Err: err}
	}
	return &Error{Op: OpTake, Path: path, Err: err}
}

// Retype returns an *Error as a *Public, which is heavylock.Error, so that users can name
// its type. Any other error stays as it is.
func Retype[Public ~struct {
	Op   string
	Path string
	Err  error
}, Pointer interface {
	*Public
	error
}](err error) error {
	var lockErr *Error
	if !errors.As(err, &lockErr) {
		return err
	}
	public := Public(*lockErr)
	return Pointer(&public)
}
