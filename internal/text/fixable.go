package text

// A FixableError is an error together with what its reader can do about it.
type FixableError struct {
	Cause error
	Fix   string
}

// WithFix adds the way out to an error.
func WithFix(cause error, fix string) error { return &FixableError{Cause: cause, Fix: fix} }

func (e *FixableError) Error() string { return e.Cause.Error() + "; " + e.Fix }
func (e *FixableError) Unwrap() error { return e.Cause }
