package tenure

import (
	"os"
	"time"

	"github.com/heavylock/heavy-lock/internal/forecast"
	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/record"
	"github.com/heavylock/heavy-lock/internal/share"
)

// A Stake is how a run has the lock: Alone, or as a Member.
type Stake interface {
	// hold returns the record that names the hold.
	hold() *record.Holder
	gate() *os.File
	// tend is called in the background, with the memory in use, and returns the
	// longest that it can wait to be called again, or 0 for no limit.
	tend(use int64, first bool) time.Duration
	// release reports whether the hold is over.
	release() (over bool, err error)
}

// Alone is the stake of a run that has the lock to itself.
type Alone struct{ *lock.Claim }

func (a Alone) hold() *record.Holder           { return &a.Holder }
func (a Alone) gate() *os.File                 { return a.Gate() }
func (a Alone) tend(int64, bool) time.Duration { return 0 }
func (a Alone) release() (bool, error)         { return true, a.Release() }

// Member is the stake of a run in a shared hold on the lock file at Path.
type Member struct {
	*share.Member
	Path string
}

// tendEvery bounds how long a killed member or keeper goes unnoticed.
const tendEvery = 200 * time.Millisecond

func (m Member) hold() *record.Holder { return m.Hold() }
func (m Member) gate() *os.File       { return m.Gate() }

func (m Member) tend(use int64, first bool) time.Duration {
	if m.Tend(use) || first {
		forecast.RingThoseWhoFit(m.Path, m.Hold())
	}
	return tendEvery
}

func (m Member) release() (bool, error) { return m.Leave() }
