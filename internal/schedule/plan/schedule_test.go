package plan

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func sharing(need int64, minutes time.Duration) Job {
	return Job{Slots: 4, Budget: 100, Need: need, Usual: minutes * time.Minute, Longest: minutes * time.Minute, Began: noon}
}

func TestWhoMayStart(t *testing.T) {
	with := func(r Job, change func(*Job)) Job { change(&r); return r }
	big := sharing(70, 10)
	small := sharing(20, 1)
	overdue := with(big, func(r *Job) { r.Began = noon.Add(-time.Hour) })
	for name, c := range map[string]struct {
		scene Scene
		want  []Reason
	}{
		"the first, whatever it needs":                    {Scene{Line: []Job{sharing(900, 1), small}, Available: 1}, []Reason{MayStart, OverBudget}},
		"what fits":                                       {Scene{Running: []Job{big}, Line: []Job{small, small}}, []Reason{MayStart, OverBudget}},
		"nothing beside one alone":                        {Scene{Running: []Job{{}}, Line: []Job{small}}, []Reason{BesideAlone}},
		"the fewest slots":                                {Scene{Running: []Job{with(small, func(r *Job) { r.Slots = 2 })}, Line: []Job{small, small}}, []Reason{MayStart, NoSlot}},
		"the smallest budget":                             {Scene{Running: []Job{with(small, func(r *Job) { r.Budget = 39 })}, Line: []Job{small}}, []Reason{OverBudget}},
		"use above need counts":                           {Scene{Running: []Job{with(small, func(r *Job) { r.Use = 81 })}, Line: []Job{small}}, []Reason{OverBudget}},
		"memory yet to be taken counts":                   {Scene{Running: []Job{with(big, func(r *Job) { r.Use = 30 })}, Line: []Job{small}, Available: 59}, []Reason{NoMemory}},
		"a Mac under pressure starts none beside another": {Scene{Running: []Job{big}, Line: []Job{small}, Pressure: Warning}, []Reason{UnderPressure}},
		"but it starts one alone":                         {Scene{Line: []Job{small, small}, Pressure: Critical}, []Reason{MayStart, UnderPressure}},
		"and at the normal level both":                    {Scene{Line: []Job{small, small}, Pressure: 1}, []Reason{MayStart, MayStart}},
		"memory that is taken does not":                   {Scene{Running: []Job{with(big, func(r *Job) { r.Use = 30 })}, Line: []Job{small}, Available: 60}, []Reason{MayStart}},
		"passing by ending in time":                       {Scene{Running: []Job{big}, Line: []Job{{}, sharing(20, 11), small}}, []Reason{IsAlone, NotFirst, MayStart}},
		"by its longest time":                             {Scene{Running: []Job{big}, Line: []Job{{}, with(small, func(r *Job) { r.Longest = time.Hour })}}, []Reason{IsAlone, NotFirst}},
		"passing by leaving room":                         {Scene{Running: []Job{overdue}, Line: []Job{sharing(85, 1), small, sharing(15, 0)}}, []Reason{OverBudget, NotFirst, MayStart}},
		"a stopped waiter reserves none":                  {Scene{Running: []Job{overdue}, Line: []Job{{Stopped: true}, small}}, []Reason{Paused, MayStart}},
		"passers count together": {
			Scene{Running: []Job{sharing(50, 3)}, Line: []Job{sharing(80, 1), sharing(10, 0), sharing(10, 0), sharing(10, 0)}},
			[]Reason{OverBudget, MayStart, MayStart, NotFirst},
		},
		"a kept place holds back passers": {Scene{Running: []Job{overdue}, Line: []Job{{Away: true}, small}}, []Reason{Paused, KeptPlace}},
		"but leaves no machine idle":      {Scene{Line: []Job{{Away: true}, small, sharing(20, 2)}}, []Reason{Paused, MayStart, KeptPlace}},
		"and takes nothing from the first": {
			Scene{Running: []Job{overdue}, Line: []Job{with(sharing(1, 1), func(j *Job) { j.Away = true }), {}, small}},
			[]Reason{Paused, IsAlone, NotFirst},
		},
		"an old hold winds down": {Scene{Running: []Job{big}, Line: []Job{sharing(5, 11), small}, Opened: noon.Add(-ShareLimit)}, []Reason{WindingDown, MayStart}},
	} {
		c.scene.Now = noon
		var got []Reason
		for _, start := range Schedule(c.scene) {
			got = append(got, start.Waits)
		}
		require.Equal(t, c.want, got, name)
	}
}

func TestEstimatesComeFromTheSchedule(t *testing.T) {
	starts := Schedule(Scene{Now: noon, Running: []Job{sharing(70, 10)}, Line: []Job{sharing(50, 5), sharing(50, 7), {}, {}}})
	at := func(minutes time.Duration) time.Time { return noon.Add(minutes * time.Minute) }
	require.Equal(t, []Start{{OverBudget, at(10), false}, {OverBudget, at(10), false}, {IsAlone, at(17), false}, {IsAlone, at(17), true}}, starts)
	require.Equal(t, []Start{{Waits: BesideAlone}}, Schedule(Scene{Now: noon, Running: []Job{{}}, Line: []Job{{}}}), "it never guesses")
}

// A job is a run, and how long it really takes.
type job struct {
	Job
	takes time.Duration
}

// A world plays jobs through Schedule, a second at a time.
type world struct {
	t             *testing.T
	random        *rand.Rand
	honest        bool // each job takes its usual time
	memory        int64
	now           time.Time
	running, line []*job
}

func newWorld(t *testing.T, seed uint64, honest bool) *world {
	random := rand.New(rand.NewPCG(seed, 0))
	w := &world{t: t, random: random, honest: honest, memory: 60 + random.Int64N(100), now: noon}
	for range 4 {
		w.arrive(80)
	}
	w.tick()
	return w
}

const longestJob = 20 * time.Second

func (w *world) arrive(most int64) *job {
	span := func() time.Duration { return time.Duration(1+w.random.IntN(int(longestJob.Seconds()))) * time.Second }
	j := &job{Job{Slots: 1 + w.random.IntN(8), Budget: 80 + w.random.Int64N(40), Need: 1 + w.random.Int64N(most)}, span()}
	j.Usual = j.takes
	j.Longest = j.takes
	if !w.honest {
		j.Usual = span() * time.Duration(w.random.IntN(2))
		j.Longest = j.Usual
	}
	w.line = append(w.line, j)
	return j
}

// tick ends what is over, starts what may start, and checks the limits.
func (w *world) tick() {
	w.running = slices.DeleteFunc(w.running, func(j *job) bool { return !j.Began.Add(j.takes).After(w.now) })
	scene := Scene{Now: w.now, Available: w.memory}
	for _, j := range w.running {
		scene.Running = append(scene.Running, j.Job)
	}
	for _, j := range w.line {
		scene.Line = append(scene.Line, j.Job)
	}
	for i, start := range Schedule(scene) {
		if start.Waits == MayStart {
			w.line[i].Began = w.now
			w.running = append(w.running, w.line[i])
		}
	}
	w.line = slices.DeleteFunc(w.line, func(j *job) bool { return !j.Began.IsZero() })
	w.now = w.now.Add(time.Second)

	var total int64
	for _, j := range w.running {
		total += j.Need
	}
	for _, j := range w.running {
		if len(w.running) > 1 && (len(w.running) > j.Slots || total > j.Budget || total > w.memory) {
			w.t.Fatalf("%d running need %d of %d, beside %+v", len(w.running), total, w.memory, j)
		}
	}
}

func TestNoScheduleExceedsTheSlotsTheBudgetOrTheMemory(t *testing.T) {
	most := 0
	for seed := range uint64(200) {
		w := newWorld(t, seed, seed%2 == 0)
		for range 100 {
			if len(w.line) < 8 {
				w.arrive(10 + w.random.Int64N(120))
			}
			w.tick()
			most = max(most, len(w.running))
		}
	}
	require.Greater(t, most, 3, "the limits were put to the test")
}

func TestThoseWhoPassNeverDelayTheFirstInLine(t *testing.T) {
	passed := 0
	startOfFirst := func(seed uint64, crowded bool) time.Time {
		w := newWorld(t, seed, true)
		first := append(w.line, w.arrive(120))[0]
		for w.line = w.line[:1]; first.Began.IsZero(); w.tick() {
			if crowded && len(w.line) < 8 {
				// Two in three have no history, and then take far longer than any other.
				if j := w.arrive(30); w.random.IntN(3) > 0 {
					j.Usual = 0
					j.Longest = 0
					j.takes *= time.Duration(1 + w.random.IntN(100))
				}
			}
		}
		for _, j := range w.running {
			if j.Began.After(noon) && j.Began.Before(first.Began) {
				passed++
			}
		}
		return first.Began
	}
	for seed := range uint64(1000) {
		require.Equal(t, startOfFirst(seed, false), startOfFirst(seed, true), "seed %d", seed)
	}
	require.Greater(t, passed, 20, "some did pass")
}

// However wrong the history is, and however many small jobs keep coming.
func TestNobodyStarves(t *testing.T) {
	for seed := range uint64(300) {
		w := newWorld(t, seed, false)
		for range 10 {
			first := append(w.line, w.arrive(150))[0]
			since := w.now
			for ; first.Began.IsZero(); w.tick() {
				if len(w.line) < 8 {
					w.arrive(10)
				}
				// The holds that it found, and those let in while they seemed on time.
				if w.now.Sub(since) > 4*longestJob {
					t.Fatalf("seed %d: %+v still waits", seed, first)
				}
			}
		}
	}
}
