package holding

import (
	"math/rand/v2"
	"os"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/lock/share"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
)

// A tenure is how a hold stands to the lock: it has it alone, it has it as a member of a shared
// hold, or it has given way.
type tenure interface {
	// Files is as for [Hold.Files].
	Files() []*os.File
	// Publish tells the other runs what the hold's work is doing.
	Publish(record.Activity)

	// holders returns the runs that have the lock now.
	holders(h *Hold) []forecast.Row
	// tend starts whatever must be done in the background while a hold has the lock.
	tend(h *Hold)
	// release gives the lock back, and wakes those who can use it. It calls remember
	// once, at the point where the hold's entry in the history is due.
	release(h *Hold, remember func()) error
}

// alone is the tenure of a run that has the lock to itself.
type alone struct{ *lock.Exclusive }

func (alone) holders(h *Hold) []forecast.Row { return h.run.Planner().Running(h.record) }

func (alone) tend(*Hold) {}

// release rings the bell first, so that the next run waits for nothing else.
func (a alone) release(h *Hold, remember func()) error {
	err := a.Release()
	h.ringReleased()
	share.Of(h.run.LockFile).Tidy()
	remember()
	return err
}

// member is the tenure of a run in a shared hold.
type member struct{ *share.Member }

// repairEvery is about how long a killed member or keeper goes unnoticed.
const repairEvery = 200 * time.Millisecond

func (member) holders(h *Hold) []forecast.Row { return h.run.Planner().Running(h.record) }

func (m member) tend(h *Hold) {
	planner := h.run.Planner()
	planner.RingThoseWhoFit(m.Record())
	h.lockTimers.repeat(repairEvery, func() time.Duration { return m.repair(planner) })
}

// repair does for a killed member what it could not do itself: it rings the
// waiters that fit now. It returns the time until it is next due.
func (m member) repair(planner forecast.Planner) time.Duration {
	members, foundDead := m.Repair()
	if foundDead {
		planner.RingThoseWhoFit(m.Record())
	}
	// Each repair reads every member's note. So many members take turns, at random
	// moments, and between them make as many repairs as one would.
	if members <= 1 {
		return repairEvery
	}
	mean := repairEvery * time.Duration(members)
	return mean/2 + rand.N(mean)
}

// release writes the history first, since those who start next take their needs from it.
func (m member) release(h *Hold, remember func()) error {
	remember()
	last, err := m.Leave()
	planner := h.run.Planner()
	if last {
		h.ringReleased()
	} else {
		// The first in line is the likeliest to fit, so ring it before the time that
		// it takes to work out who does.
		h.line().Ring(line.Look)
		planner.RingThoseWhoFit(m.Record())
	}
	// Waiters with this command, or one of its family, may need less or more now.
	if h.run.History() != "" && (h.run.NeedGuessed || h.wasEndedByGuard()) {
		planner.RingRelatives(h.run.Subject.Family, int(h.run.Settings.Slots))
	}
	return err
}

// aside is the tenure of a run that has given way. It has no lock, but keeps a note of its memory.
type aside struct {
	note *share.Note // nil if that could not be written
	at   time.Time   // when it gave way
	use  int64       // the bytes that it used then
}

func (aside) Files() []*os.File { return nil }

func (a aside) Publish(activity record.Activity) {
	if a.note != nil {
		a.note.Publish(activity)
	}
}

func (aside) holders(h *Hold) []forecast.Row {
	view, _ := lock.New(h.run.LockFile).Look()
	return h.run.Planner().Running(view.Holder)
}

func (aside) tend(*Hold) {}

func (a aside) release(h *Hold, remember func()) error {
	remember()
	share.GaveWay(h.run.LockFile).Remove(a.note)
	return nil
}
