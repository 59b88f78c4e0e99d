package acquire

import (
	"cmp"
	"io"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/system/memory"
	"github.com/heavylock/heavy-lock/internal/system/proc"
)

// A Request is a [Call] that must take the lock itself, with every default filled
// in and the settings read. Tests make their own, to set the id and the pace.
type Request struct {
	Path    string // the lock file, as an absolute path
	ID      string // for the record
	Command string // as waiters will see it
	MinNeed int64  // as in Call
	Stderr  io.Writer
	Pace    plan.Pace
	settings.Settings
}

func (req Request) store() history.Store { return history.Store(req.History) }

// terms returns what the run tells the others of itself. Only a run that shares
// reads the history for that.
func (req Request) terms(subject history.Subject) record.Terms {
	terms := record.Terms{Namespace: proc.Namespace(), Key: subject.Key, Need: req.Need}
	if req.Slots <= 1 {
		return terms
	}
	terms.Budget = req.Budget
	if terms.Budget == 0 {
		terms.Budget = memory.Total() / 4 * 3
	}
	if terms.Budget == 0 { // the machine does not say what it has, so nothing is known to fit
		return terms
	}
	cost, need := req.store().Allow(subject, terms.Budget)
	terms.Slots = req.Slots
	terms.Need = cmp.Or(req.Need, max(need, req.MinNeed))
	terms.UsualMs = cost.Usual().Milliseconds()
	if cost.Measured { // others let a run pass by its longest time, so that must be of a whole run
		terms.LongestMs = cost.Longest.Milliseconds()
	}
	return terms
}
