package wait

import (
	"time"

	"github.com/heavylock/heavy-lock/internal/proc"
	"github.com/heavylock/heavy-lock/internal/record"
	"github.com/heavylock/heavy-lock/internal/report"
	"github.com/heavylock/heavy-lock/internal/text"
)

// A FileError is a failure at the lock's path, which another path may cure.
type FileError struct{ Err error }

func (e FileError) Error() string { return e.Err.Error() }
func (e FileError) Unwrap() error { return e.Err }

// Busy says why a run that would not wait did not get the lock.
type Busy struct {
	Holder  *record.Holder
	Blocked *record.InUseError // with no holder, what stopped the attempt
	Advice  string             // the place and the estimate, if any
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
		return "the lock is held by " + report.Describe(b.Holder, time.Now().In(proc.Zone()))
	case b.Blocked != nil:
		return "nobody is recorded as the holder, but " + text.Escape(b.Blocked.Error())
	}
	return "the lock is free, but other runs are ahead"
}
