package holding

import (
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/lock/share"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/system/memory"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// Each guarded run measures, asks plan.Evict who must go, and ends its own commands if
// that is itself. No run ever ends another's. A wrong kill costs more trust than a
// missed one, so it ends only what it has measured, on a figure that it has confirmed.

// A guard keeps one hold from running the machine out of memory. It shares the
// monitor's meter, and like that is for the monitor's timer alone.
type guard struct {
	hold  *Hold
	meter *proctree.Meter
	total int64 // the machine's memory

	shortage         spell // of the budget or the machine
	criticalPressure spell
}

// A spell is how long a condition has held without a break.
type spell struct{ began time.Time }

func (s *spell) update(holds bool) {
	if !holds {
		s.began = time.Time{}
	} else if s.began.IsZero() {
		s.began = time.Now()
	}
}

func (s *spell) length() time.Duration {
	if s.began.IsZero() {
		return 0
	}
	return time.Since(s.began)
}

func newGuard(h *Hold, meter *proctree.Meter) *guard {
	return &guard{hold: h, meter: meter, total: memory.Total()}
}

// review publishes the figures of a sample, and ends the parts that must go, if any.
// It returns the longest that the next sample can wait.
func (g *guard) review(s sample, own record.Activity) time.Duration {
	// Measure. The sample is only an estimate, which will do while there is room.
	own = g.withUse(own, s, s.Bytes)
	seen := g.assess(own)
	isSuspect := seen.namesSelf()
	switch {
	case isSuspect:
		own = g.withUse(own, s, g.meter.Confirm())
	case seen.room() < s.Unseen: // so that no estimate spares this hold, or condemns another
		own = g.withUse(own, s, g.meter.Check())
	}
	g.hold.addSample(own.Use, s.CPU)
	if g.hold.Shared() || seen.gaveWay || len(seen.runs) > 1 {
		g.hold.publishFigures(own)
	} else { // no other guard would read the rest
		g.hold.publishFigures(record.Activity{IdleSinceMs: own.IdleSinceMs})
	}
	seen = seen.with(own)
	g.shortage.update(seen.room() < 0)

	// Decide, and act.
	var verdict *OutOfMemoryError
	if isSuspect && g.othersFiguresAreSound(seen) {
		verdict = g.decide(s, own, seen)
	}
	if verdict == nil {
		return guardPause(seen.room()-s.Unseen, g.shortage.length(), s.Work)
	}
	g.end(g.cover(s, own.Use), verdict)
	g.shortage.update(false)
	g.criticalPressure.update(false)
	return 0
}

// withUse returns an activity with a new figure for its use.
//
// GuardedAtMs is set only if ending this hold's commands would free half of its memory.
// Otherwise, as when the Go program itself is the hog, the other members would wait for
// this hold to make room, and it never would.
func (g *guard) withUse(own record.Activity, s sample, use int64) record.Activity {
	own.Use = use
	own.GuardedAtMs = 0
	if len(g.cover(s, use)) > 0 {
		own.GuardedAtMs = s.taken.UnixMilli()
	}
	return own
}

// assess returns the situation now. own is this hold's activity.
func (g *guard) assess(own record.Activity) situation {
	seen := newSituation(g.hold)
	figures := memory.Now()
	pressure := plan.Pressure(figures.PressureLevel)
	// After a command has been ended, the pressure gets its time to fall.
	g.criticalPressure.update(pressure >= plan.Critical && !seen.someoneIsEnding())
	seen.memory.Machine = plan.Machine{
		Total:       g.total,
		Available:   figures.Available,
		FreeSwap:    figures.FreeSwap,
		Pressure:    pressure,
		CriticalFor: g.criticalPressure.length(),
	}
	return seen.with(own)
}

// othersFiguresAreSound reports whether the other members' figures can be gone by. Until a
// member has seen the shortage, its figure is an estimate, which may be too high. So they
// get a moment to look again. The machine's own figures need no such check, and leave no
// time for one.
func (g *guard) othersFiguresAreSound(seen situation) bool {
	const patience = 250 * time.Millisecond
	return seen.memory.Short() || seen.exceedsByItself() || g.shortage.length() >= patience || seen.othersHaveLookedSince(g.shortage.began)
}

// decide returns why this hold must end its commands, or nil if it need not.
//
// The guards decide one at a time, and each by what all have published, own included. If one went
// by fresher figures than the others have, each of two could find that it is the one to go. The
// one that does go publishes that, which keeps the others from going too until its next sample.
func (g *guard) decide(s sample, own record.Activity, before situation) (verdict *OutOfMemoryError) {
	var seen situation
	judge := func() {
		seen = g.assess(own)
		if seen.namesSelf() {
			own.EndingAtMs = time.Now().UnixMilli()
			g.hold.publishFigures(own)
		}
	}
	if len(before.runs) > 1 {
		share.GaveWay(g.hold.run.LockFile).Exclusively(judge) // the one mutex that all of them can use
	} else {
		judge()
	}
	if !seen.namesSelf() {
		return nil
	}
	return g.explain(seen, s)
}

// The pace of a guard's samples.
const (
	// fastestGrowth, in bytes a second, is what the pace allows for.
	fastestGrowth = 2 << 30
	// urgentPausePerWork keeps sampling near the limit under a twentieth of a core.
	urgentPausePerWork = 400 * time.Microsecond
	shortestGuardPause = 5 * time.Millisecond
	// helplessPause is for a shortage that lasts, since this hold is not the one to go.
	helplessPause = 200 * time.Millisecond
	// longestGuardPause keeps a guarded run from being taken for a stopped one.
	longestGuardPause = time.Second
)

// guardPause gives samples that come faster as the room shrinks, as in earlyoom, and
// slower again while a shortage lasts.
func guardPause(room int64, shortFor time.Duration, work int) time.Duration {
	untilShort := time.Duration(min(float64(room)/fastestGrowth, longestGuardPause.Seconds()) * float64(time.Second))
	affordable := min(time.Duration(work)*urgentPausePerWork, longestGuardPause)
	return max(shortestGuardPause, untilShort, affordable, min(shortFor/4, helplessPause))
}
