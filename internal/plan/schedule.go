package plan

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// ShareLimit is the age at which a shared hold starts to wind down. Other
// implementations take no place in the line, and would otherwise never get in.
const ShareLimit = 30 * time.Minute

// A Run is a hold or a waiter. Its zero value runs alone, for an unknown time.
type Run struct {
	Slots          int   // how many may run together, itself included
	Budget, Need   int64 // bytes
	Usual, Longest time.Duration

	Began   time.Time // of a hold
	Use     int64     // of a hold
	Stopped bool      // a waiter that cannot use a turn
}

// Weight is what a run counts for.
func (r Run) Weight() int64 { return max(r.Need, r.Use) }

// A Scene is all that a schedule depends on.
type Scene struct {
	Now           time.Time
	Running, Line []Run
	Available     int64     // the bytes that the machine has free now; 0 if it does not say
	Opened        time.Time // when the shared hold began, if there is one
}

// A Reason is why a waiter cannot start now.
type Reason int

// The reasons, in the order in which they are looked for.
const (
	MayStart    Reason = iota
	Paused             // it is stopped
	BesideAlone        // what runs is alone
	IsAlone
	NoSlot
	OverBudget
	NoMemory
	WindingDown // the shared hold has reached ShareLimit
	NotFirst    // it would delay the first in line
)

// A Start is a waiter's place in the schedule.
type Start struct {
	Waits   Reason
	At      time.Time // zero if nothing before it has a usual time
	AtLeast bool      // something before it has no usual time, so At is too early
}

// Schedule gives the start of each waiter. It plays the line forward, with each
// hold ending at its usual time. One that is overdue, or has no usual time, is
// taken to end at any moment: so no start is put later than it can be, and no
// waiter is let past the first on the strength of a guess.
func Schedule(scene Scene) []Start {
	starts := make([]Start, len(scene.Line))
	m := machine{now: scene.Now, room: math.MaxInt64}
	if scene.Available > 0 {
		m.room = scene.Available
	}
	for _, r := range scene.Running {
		m.add(r)
		if scene.Available > 0 {
			m.room += r.Use
		}
	}
	var waiting []int
	for i, r := range scene.Line {
		if starts[i].Waits = Paused; !r.Stopped {
			waiting = append(waiting, i)
		}
	}

	var timed, guessed bool
	for round := 0; len(waiting) > 0; round++ {
		var first *Run // the first in line that cannot start yet
		behind := NotFirst
		if len(m.running) == 0 {
			scene.Opened = time.Time{}
		} else if !scene.Opened.IsZero() && m.now.Sub(scene.Opened) >= ShareLimit {
			first, behind = &Run{}, WindingDown
		}
		waiting = slices.DeleteFunc(waiting, func(i int) bool {
			r := scene.Line[i]
			reason := m.refuses(r)
			if reason == MayStart && first != nil && m.delays(r, *first) {
				reason = behind
			}
			if round == 0 {
				starts[i].Waits = reason
			}
			if reason != MayStart {
				first = cmp.Or(first, &r)
				return false
			}
			if round == 0 || timed {
				starts[i].At, starts[i].AtLeast = m.now, guessed
			}
			r.Began = m.now
			m.add(r)
			return true
		})
		ended := m.endNext()
		timed, guessed = timed || ended.Usual > 0, guessed || ended.Usual == 0
	}
	return starts
}

// A machine is the holds at one moment of a schedule.
type machine struct {
	now     time.Time
	room    int64 // what the holds may take between them before memory runs out
	running []Run // in the order in which they are expected to end
}

func (m *machine) end(r Run) time.Time {
	if end := r.Began.Add(r.Usual); r.Usual > 0 && end.After(m.now) {
		return end
	}
	return m.now
}

func (m *machine) add(r Run) {
	m.running = append(slices.Clip(m.running), r)
	slices.SortStableFunc(m.running, func(a, b Run) int { return cmp.Or(m.end(a).Compare(m.end(b)), a.Began.Compare(b.Began)) })
}

func (m *machine) endNext() (ended Run) {
	if len(m.running) > 0 {
		ended, m.running = m.running[0], m.running[1:]
		m.now = m.end(ended)
	}
	return ended
}

// refuses says why a run does not fit beside those that are running.
func (m *machine) refuses(r Run) Reason {
	if len(m.running) == 0 {
		return MayStart
	}
	slots, budget, total := r.Slots, r.Budget, r.Need
	for _, other := range m.running {
		if other.Slots <= 1 {
			return BesideAlone
		}
		slots, budget, total = min(slots, other.Slots), min(budget, other.Budget), total+other.Weight()
	}
	switch {
	case r.Slots <= 1:
		return IsAlone
	case len(m.running) >= slots:
		return NoSlot
	case total > budget:
		return OverBudget
	case total > m.room:
		return NoMemory
	}
	return MayStart
}

// delays reports whether starting r now could make first start later. This is
// the EASY backfilling of batch schedulers.
func (m *machine) delays(r, first Run) bool {
	then := *m
	for then.refuses(first) != MayStart {
		then.endNext()
	}
	if r.Longest > 0 && !m.now.Add(r.Longest).After(then.now) {
		return false
	}
	then.add(r)
	return then.refuses(first) != MayStart
}
