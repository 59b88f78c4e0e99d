package history

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// enoughRelatives is how many commands of a family must have succeeded before they
// say anything of another. Agents vary their commands, and would never be known otherwise.
const enoughRelatives = 3

// An Estimator works out the memory to allow for one command. It is for one goroutine.
type Estimator struct {
	subject Subject
	costs   map[int64]Cost // by key, of the command and of its relatives

	store   Store
	current os.FileInfo // the file that entries are added to, as far as it has been read
}

// NewEstimator returns an estimator that has seen no entry.
func NewEstimator(subject Subject) *Estimator {
	return &Estimator{subject: subject, costs: map[int64]Cost{}}
}

// Estimator returns an estimator that has read the latest entries of a command, and of its
// relatives. Every run that shares pays for this, so it parses no more than those.
func (s Store) Estimator(subject Subject) *Estimator {
	const relativesEntries = 200
	e := NewEstimator(subject)
	e.store = s
	if s == "" {
		return e
	}
	e.current, _ = os.Lstat(s.path(current))
	ownStart := fmt.Appendf(nil, `{"key":%d,`, subject.Key)
	familyField := fmt.Appendf(nil, `"family":%d,`, subject.Family)
	var own, relatives [][]byte
	_ = s.scan(func(line []byte) { // what cannot be read is not known
		_, afterKey, _ := bytes.Cut(line, []byte(","))
		switch {
		case bytes.HasPrefix(line, ownStart):
			own = appendLatest(own, bytes.Clone(line), weighedRuns)
		case bytes.HasPrefix(afterKey, familyField):
			relatives = appendLatest(relatives, bytes.Clone(line), relativesEntries)
		case !bytes.HasPrefix(afterKey, []byte(`"family":`)): // another program wrote it
			e.addLine(line)
		}
	})
	for _, line := range slices.Concat(relatives, own) {
		e.addLine(line)
	}
	return e
}

// Update reads what has been added to the history since. If nothing has, it costs one
// system call.
func (e *Estimator) Update() {
	if e.store == "" {
		return
	}
	now, err := os.Lstat(e.store.path(current))
	switch {
	case err != nil && e.current == nil:
	case err != nil || e.current == nil || !os.SameFile(now, e.current) || now.Size() < e.current.Size():
		*e = *e.store.Estimator(e.subject) // the file is new, or the old one was set aside
	case now.Size() > e.current.Size():
		file, err := safefile.Open(e.store.path(current), os.O_RDONLY)
		if err != nil {
			return
		}
		defer file.Close()
		added := io.NewSectionReader(file, e.current.Size(), now.Size()-e.current.Size())
		_ = eachLine(bufio.NewReader(nil), added, e.addLine)
		e.current = now
	}
}

func (e *Estimator) addLine(line []byte) {
	if key, family, ok := leadingKeys(line); ok && key != e.subject.Key && family != e.subject.Family {
		return
	}
	if entry, ok := decode(line); ok {
		e.Add(entry)
	}
}

// Add counts the next entry, if it is of the command or of a relative.
func (e *Estimator) Add(entry Entry) {
	if entry.Key != e.subject.Key && !entry.vouchesFor(e.subject) {
		return
	}
	cost := e.costs[entry.Key]
	cost.Add(entry)
	e.costs[entry.Key] = cost
}

// Cost is that of the command itself.
func (e *Estimator) Cost() Cost { return e.costs[e.subject.Key] }

// Need returns the memory to allow for the command, out of a budget.
func (e *Estimator) Need(budget int64) int64 {
	var family relatives
	for _, cost := range e.costs {
		family.add(cost)
	}
	return need(e.Cost(), family, budget)
}

// Work returns how many processors the command keeps busy, and for how long. A new command
// takes the highest load and the median time of its family. With no family, both are 0.
func (e *Estimator) Work() (load float64, length time.Duration) {
	if own := e.Cost(); own.Usual() > 0 {
		return own.Load(), own.Usual()
	}
	var family Cost
	for _, relative := range e.costs {
		if relative.Usual() > 0 {
			family.times = append(family.times, relative.Usual())
			family.loads = append(family.loads, slices.Max(relative.loads))
		}
	}
	return family.Load(), family.Usual()
}

// relatives is what the commands of a family say of one that has not succeeded.
type relatives struct {
	measured int   // how many have succeeded
	highest  int64 // the peak among those
	outgrew  bool  // the guard has ended one, so nobody knows how high the family goes
}

func (r *relatives) add(cost Cost) {
	r.outgrew = r.outgrew || cost.outgrew > 0
	if cost.Measured() {
		r.measured++
		r.highest = max(r.highest, cost.peak())
	}
}

func need(cost Cost, family relatives, budget int64) int64 {
	newCommand := newCommandNeed(budget)
	switch {
	case cost.outgrew > 0:
		return NeedAfterGuard(cost.outgrew, budget)
	case cost.Measured():
		return cost.Need()
	case family.measured >= enoughRelatives && !family.outgrew:
		newCommand = min(newCommand, 2*family.highest)
	}
	return max(newCommand, cost.Need())
}

// newCommandNeed is such that two new commands never fit together, but light work fits beside one.
func newCommandNeed(budget int64) int64 { return budget - budget/4 }

// NeedAfterGuard is the need of a command that the guard has ended at a peak. It makes
// the retry wait for room.
func NeedAfterGuard(peak, budget int64) int64 {
	return min(budget, max(2*peak, newCommandNeed(budget)))
}

// IsGuess reports whether the need is not yet that of the command's own success.
func (e *Estimator) IsGuess() bool { return !e.Cost().Measured() || e.Cost().outgrew > 0 }
