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
	Holder    *record.Holder // nil if the lock is free
	Waited    time.Duration  // the timeout that has passed, or 0
	KeptPlace bool           // a retry will take the place that the run had in the line

	Named   *record.Note         // the run to name, if not Holder: the oldest member of a shared hold
	Blocked *safefile.InUseError // with no holder, what stopped the attempt
	Advice  string               // the place in line and the estimate, if any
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

// EntryFailure words why a run could not enter a shared hold. For a nil error it returns "".
func EntryFailure(err error) string {
	if err == nil {
		return ""
	}
	return "cannot enter the shared hold, so waiting for it to end: " + err.Error()
}
