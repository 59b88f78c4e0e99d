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

// A Job is a run as the schedule sees it, whether it has the lock or waits. Its
// zero value runs alone, for an unknown time.
type Job struct {
	Slots   int           // how many may run together, itself included
	Budget  int64         // the bytes that they may need between them
	Need    int64         // the bytes to allow for it
	Usual   time.Duration // how long it takes, or 0 if that is not known
	Longest time.Duration // the longest that it has taken, or 0

	Processors float64       // how many it may use; 0 leaves them out of its plan
	Load       float64       // how many of them it keeps busy, or 0 if that is not known
	Length     time.Duration // Usual, or else a guess at it, or 0

	Began   time.Time // when it got the lock, if it has
	Use     int64     // the bytes that it uses now, if it has the lock
	Stopped bool      // it waits, and cannot use a turn
	Away    bool      // it gave up waiting a moment ago, and is expected to try again
}

// Weight is the memory that a job counts for.
func (j Job) Weight() int64 { return max(j.Need, j.Use) }

// A Scene is all that a schedule depends on.
type Scene struct {
	Now       time.Time
	Running   []Job
	Line      []Job     // next first
	Available int64     // the bytes that the machine has free now; 0 if it does not say
	Pressure  Pressure  // the machine's
	Opened    time.Time // when the shared hold began, if there is one
}

// A Reason is why a waiter cannot start now.
type Reason int

// The reasons, in the order in which they are looked for.
const (
	MayStart      Reason = iota
	Paused               // it is stopped
	BesideAlone          // what runs is alone
	IsAlone              // it must run alone itself
	NoSlot               // too many run already
	OverBudget           // its need does not fit in the budget
	NoMemory             // its need does not fit in the machine
	UnderPressure        // the machine is working hard to make room already
	NoProcessors         // it and those that run would slow each other too much
	WindingDown          // the shared hold has reached ShareLimit
	NotFirst             // it would delay the first in line
	KeptPlace            // it would delay a job that is away
)

// A Start is a waiter's place in the schedule.
type Start struct {
	Waits   Reason
	At      time.Time // zero if nothing before it has a usual time
	AtLeast bool      // something before it has no usual time, so At is too early
}

// Schedule gives the start of each waiter in scene.Line. It plays the line
// forward, with each job ending at its usual time. One that is overdue, or has no
// usual time, is taken to end at any moment: so no start is put later than it can
// be, and no waiter is let past the first on the strength of a guess.
//
// A job that is away never starts, and is given as Paused. It holds back those who
// would delay it, but only while something runs: it never leaves the machine idle.
func Schedule(scene Scene) []Start {
	starts := make([]Start, len(scene.Line))
	var waiting []int // indexes into scene.Line
	for i, job := range scene.Line {
		if job.Stopped {
			starts[i].Waits = Paused
		} else {
			waiting = append(waiting, i)
		}
	}

	sim := newSimulation(scene)
	var sawKnownTime, sawUnknownTime bool // among the jobs that have ended so far
	for round := 0; len(waiting) > 0; round++ {
		var stillWaiting []int
		for n, reason := range sim.startAllThatMay(scene.Line, waiting) {
			i := waiting[n]
			if round == 0 {
				starts[i].Waits = reason
			}
			if scene.Line[i].Away { // nobody can tell whether it will be there in later rounds
				continue
			}
			if reason != MayStart {
				stillWaiting = append(stillWaiting, i)
			} else if round == 0 || sawKnownTime {
				starts[i].At = sim.now
				starts[i].AtLeast = sawUnknownTime
			}
		}
		waiting = stillWaiting
		if ended := sim.endNext(); ended.Usual > 0 {
			sawKnownTime = true
		} else {
			sawUnknownTime = true
		}
	}
	return starts
}

// A simulation is the jobs that run at one moment of a schedule.
type simulation struct {
	now     time.Time
	present time.Time // the scene's Now, which does not move
	opened  time.Time // as in Scene
	room    int64     // what the jobs may take between them before memory runs out
	pressed bool      // until something ends, nothing may start beside it
	running []Job     // in the order in which they are expected to end
}

func newSimulation(scene Scene) *simulation {
	sim := &simulation{now: scene.Now, present: scene.Now, opened: scene.Opened, room: scene.Available, pressed: scene.Pressure >= Warning}
	for _, job := range scene.Running {
		sim.add(job)
		sim.room += job.Use
	}
	if scene.Available == 0 {
		sim.room = math.MaxInt64
	}
	return sim
}

// A reservation is a job that those behind it in line must not delay.
type reservation struct {
	job    Job
	reason Reason // to give one that would
}

// startAllThatMay goes through the jobs of line that waiting lists, and starts each
// that may start now. It returns a reason for each.
func (s *simulation) startAllThatMay(line []Job, waiting []int) []Reason {
	var reservations []reservation
	haveFirst := false // the first in line that cannot start yet has its reservation
	if len(s.running) == 0 {
		s.opened = time.Time{}
	}
	if !s.opened.IsZero() && s.now.Sub(s.opened) >= ShareLimit {
		// The zero Job stands for another implementation, which runs alone.
		reservations = append(reservations, reservation{job: Job{}, reason: WindingDown})
		haveFirst = true
	}

	reasons := make([]Reason, len(waiting))
	for n, i := range waiting {
		job := line[i]
		if job.Away {
			reasons[n] = Paused
			reservations = append(reservations, reservation{job: job, reason: KeptPlace})
			continue
		}
		reasons[n] = s.holdsBack(job, reservations)
		if reasons[n] == MayStart {
			job.Began = s.now
			s.add(job)
		} else if !haveFirst {
			reservations = append(reservations, reservation{job: job, reason: NotFirst})
			haveFirst = true
		}
	}
	return reasons
}

// holdsBack says why a job cannot start now, or gives MayStart.
func (s *simulation) holdsBack(job Job, reservations []reservation) Reason {
	if len(s.running) == 0 {
		return MayStart
	}
	if reason := s.refuses(job); reason != MayStart {
		return reason
	}
	for _, r := range reservations {
		if s.delays(job, r.job) {
			return r.reason
		}
	}
	return MayStart
}

// expectedEnd is the present for a job that is overdue or has no usual time.
func (s *simulation) expectedEnd(job Job) time.Time {
	if end := job.Began.Add(job.Usual); job.Usual > 0 && end.After(s.now) {
		return end
	}
	return s.now
}

// add makes a job one of those that run. It copies the list, so that a copy of
// the simulation can be played forward without changing the original.
func (s *simulation) add(job Job) {
	s.running = append(slices.Clip(s.running), job)
	slices.SortStableFunc(s.running, func(a, b Job) int {
		return cmp.Or(s.expectedEnd(a).Compare(s.expectedEnd(b)), a.Began.Compare(b.Began))
	})
}

// endNext moves on to the end of the next job, and returns that job.
func (s *simulation) endNext() Job {
	if len(s.running) == 0 {
		return Job{}
	}
	ended := s.running[0]
	s.running = s.running[1:]
	s.now = s.expectedEnd(ended)
	s.pressed = false
	return ended
}

// refuses says why a job does not fit beside those that run, or gives MayStart.
func (s *simulation) refuses(job Job) Reason {
	if len(s.running) == 0 {
		return MayStart
	}
	slots := job.Slots
	budget := job.Budget
	total := job.Weight()
	for _, other := range s.running {
		if other.Slots <= 1 {
			return BesideAlone
		}
		slots = min(slots, other.Slots)
		budget = min(budget, other.Budget)
		total += other.Weight()
	}
	switch {
	case job.Slots <= 1:
		return IsAlone
	case len(s.running) >= slots:
		return NoSlot
	case total > budget:
		return OverBudget
	case total > s.room:
		return NoMemory
	case s.pressed:
		return UnderPressure
	case !processorsSuffice(job, s.running, s.present):
		return NoProcessors
	}
	return MayStart
}

// delays reports whether starting job now could make first start later. This is
// the EASY backfilling of batch schedulers: job must either end before first is
// expected to start, or fit beside it then.
func (s *simulation) delays(job, first Job) bool {
	then := *s
	var ended []Job
	for then.refuses(first) != MayStart {
		ended = append(ended, then.endNext())
	}
	job.Began = s.now
	if s.surelyEndsBy(job, then.now) {
		return false
	}
	// The guess that a job ends early must not free its room for another. Those that
	// have passed first already are such jobs, so keep the room of each that could
	// still run beside first, the youngest before the others.
	slices.SortStableFunc(ended, func(a, b Job) int { return b.Began.Compare(a.Began) })
	for _, other := range ended {
		with := then
		with.add(other)
		if !s.surelyEndsBy(other, then.now) && with.refuses(first) == MayStart {
			then = with
		}
	}
	then.add(job)
	return then.refuses(first) != MayStart
}

// surelyEndsBy reports whether a job will have ended by a time, even if it takes as
// long as it ever has. One that has taken longer already may take any time.
func (s *simulation) surelyEndsBy(job Job, t time.Time) bool {
	latest := job.Began.Add(job.Longest)
	return job.Longest > 0 && latest.After(s.now) && !latest.After(t)
}
