package line

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/filelock"
	"github.com/heavylock/heavy-lock/internal/system/livefile"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

const (
	// keptFor is how long a place is kept after its run has gone.
	keptFor = 2 * time.Minute
	// awayFor is how long after its run has gone a place holds others back.
	awayFor = 30 * time.Second
	// touchEvery is how often a waiter marks its place as still in use.
	touchEvery = 10 * time.Second
)

// Places is the folder of kept places, or "" if none are kept. A run that ends
// without the lock leaves its place there, so that a retry does not start again
// at the end of the line. The folder is private to the user, and is not beside
// the lock, where nothing may stay once nobody waits.
type Places string

// A Place is a waiter's arrival, kept for its retry. It is a file called <owner>-<order>,
// which is live while a run waits in it. The file's time says when that run was last alive.
// The methods do nothing on a nil Place.
type Place struct {
	Arrival int64

	file     *os.File
	touched  time.Time
	reserved bool
}

// An Away is a waiter that is out of the line between two tries, and is expected back. In a
// shared hold, those behind it would otherwise fill the room that it waits for. This is what
// its place's file says.
type Away struct {
	Line  string       `json:"line"`  // the folder, since one user may have several locks
	Order string       `json:"order"` // as for [Waiter.Order]
	Terms record.Terms `json:"terms"`
}

// parsePlace reads the name of a place's file.
func parsePlace(name string) (owner string, arrival int64, ok bool) {
	owner, digits, _ := strings.Cut(name, "-")
	arrival, err := strconv.ParseInt(digits, 10, 64)
	return owner, arrival, err == nil
}

// unusedFor returns how long ago a run was last alive in a place.
func (p Places) unusedFor(name string) time.Duration {
	info, err := os.Lstat(filepath.Join(string(p), name))
	if err != nil {
		return math.MaxInt64
	}
	return time.Since(info.ModTime()).Abs()
}

// Resume takes the earliest place that was left for an owner, or returns nil. On
// its way it clears away the places that have expired.
func (p Places) Resume(owner string) (found *Place) {
	if p == "" {
		return nil
	}
	names := safefile.List(string(p))
	slices.Sort(names)
	now := Arrival()
	for _, name := range names {
		leftFor, arrival, isPlace := parsePlace(name)
		switch {
		case !isPlace:
		case p.unusedFor(name) > keptFor || arrival > now: // the future is from before the machine was restarted
			livefile.RemoveIfDead(filepath.Join(string(p), name))
		case leftFor == owner && found == nil:
			found = p.claim(name, arrival)
		}
	}
	return found
}

// Keep makes a place for an owner that has a ticket. It returns nil if it cannot.
func (p Places) Keep(owner string, ticket *Ticket) *Place {
	if p == "" {
		return nil
	}
	name := owner + "-" + ticket.Order()
	_, arrival, _ := parsePlace(name)
	return p.claim(name, arrival)
}

// claim returns nil if it cannot take a place, as when another run waits in it.
func (p Places) claim(name string, arrival int64) *Place {
	file, err := safefile.OpenPrivate(filepath.Join(string(p), name), os.O_RDWR)
	if err != nil {
		return nil
	}
	if err := livefile.Claim(file); err != nil {
		return nil
	}
	return &Place{Arrival: arrival, file: file}
}

// Reserve makes the place hold back those who would pass it while its run is away.
// ticket must be that of the run in the place. Only the first call does anything.
func (p *Place) Reserve(ticket *Ticket) {
	if p == nil || p.reserved {
		return
	}
	p.reserved = true
	data, _ := json.Marshal(Away{Line: ticket.line.folder, Order: ticket.Order(), Terms: ticket.note.Terms})
	// An earlier try's text is written over, and never cut off first, so that there is no
	// moment at which the place says nothing.
	info, err := p.file.Stat()
	if err == nil {
		_, _ = p.file.WriteAt(fmt.Appendf(nil, "%-*s", info.Size(), data), 0)
	}
}

// Away returns, in order, those who have left a line from before an order. present
// must list the orders of all the tickets that the caller has seen before that order. Any other
// place counts, even if a run has it now: that run is about to post its ticket, or has just
// withdrawn it, and a reservation that lapsed for that moment would let others slip in.
func (p Places) Away(l Line, before string, present []string) (all []Away) {
	for _, name := range safefile.List(string(p)) {
		owner, arrival, isPlace := parsePlace(name)
		if !isPlace || name >= owner+"-"+before { // which spares the files of a long line
			continue
		}
		isPresent := slices.Contains(present, order(arrival, false)) || slices.Contains(present, order(arrival, true))
		if isPresent || p.unusedFor(name) >= awayFor {
			continue
		}
		var away Away
		data, _ := safefile.Read(filepath.Join(string(p), name))
		err := json.Unmarshal(data, &away)
		if err == nil && away.Line == l.folder && away.Order < before {
			all = append(all, away)
		}
	}
	slices.SortFunc(all, func(a, b Away) int { return strings.Compare(a.Order, b.Order) })
	return all
}

// Touch records, now and then, that the run is still waiting. A run that is
// killed cannot call Leave, so its place expires from the last Touch.
func (p *Place) Touch() {
	if p != nil && time.Since(p.touched) > touchEvery {
		p.touch()
	}
}

func (p *Place) touch() {
	p.touched = time.Now()
	_ = os.Chtimes(p.file.Name(), p.touched, p.touched)
}

// Leave gives the place up, and keeps it for a retry.
func (p *Place) Leave() {
	if p != nil {
		p.touch()
		filelock.Close(p.file)
	}
}

// Remove gives the place up for good.
func (p *Place) Remove() {
	if p != nil {
		livefile.Remove(p.file)
	}
}
