package explain

import (
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/proc"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
	"github.com/heavylock/heavy-lock/internal/text"
)

// Busy says why a run that would not wait did not get the lock.
type Busy struct {
	Holder *record.Holder // nil if the lock is free
	Waited time.Duration  // the timeout that has passed, or 0

	named   *record.Note         // the run to name, if not Holder: the oldest member of a shared hold
	blocked *safefile.InUseError // with no holder, what stopped the attempt
	advice  string               // the place in line and the estimate, if any
}

func (b *Busy) Error() string {
	if b.advice != "" {
		return b.cause() + "; " + b.advice
	}
	return b.cause()
}

func (b *Busy) cause() string {
	switch {
	case b.Holder != nil:
		named := b.Holder.Note()
		if b.named != nil {
			named = *b.named
		}
		cause := "the lock is held by " + Describe(named, time.Now().In(proc.Zone()))
		if named.Terms.Foreign() {
			cause += "; " + foreignPID(named.PID)
		}
		return cause
	case b.blocked != nil:
		return "nobody is recorded as the holder, but " + text.Escape(b.blocked.Error())
	}
	return "the lock is free, but other runs are ahead"
}
