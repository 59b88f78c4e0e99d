package acquire

import (
	"io"

	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/settings"
)

// A Request is a [Call] that must take the lock itself, with every default filled
// in and the settings read. Tests make their own, to set the id and the pace.
type Request struct {
	Path       string // the lock file, as an absolute path
	ID         string // for the record
	Command    string // as waiters will see it
	MinNeed    int64  // as in Call
	OneCommand bool   // as in Call
	Stderr     io.Writer
	Pace       plan.Pace
	settings.Settings
}

func (req Request) store() history.Store { return history.Store(req.History) }
