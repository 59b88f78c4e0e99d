package line

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/internal/system/filelock"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

const (
	// keptFor is how long a place is kept after its run has gone.
	keptFor = 2 * time.Minute
	// touchEvery is how often a waiter marks its place as still in use.
	touchEvery = 10 * time.Second
)

// Places is the folder of kept places, or "" if none are kept. A run that ends
// without the lock leaves its place there, so that a retry does not start again
// at the end of the line. The folder is private to the user, and is not beside
// the lock, where nothing may stay once nobody waits.
type Places string

// A Place is a waiter's arrival, kept for its retry. It is an empty file called
// <owner>-<arrival>, which is locked while a run waits in it. The file's time says
// when that run was last alive. The methods do nothing on a nil Place.
type Place struct {
	Arrival int64

	file     *os.File
	touched  time.Time
	reserved bool
	notePath string // what Reserve wrote, if anything
}

// Resume takes the earliest place that was left for an owner, or returns nil. On
// its way it clears away the places that have expired.
func (p Places) Resume(owner string) (found *Place) {
	if p == "" {
		return nil
	}
	entries, _ := os.ReadDir(string(p))
	p.clearAwayNotes(entries)
	now := Arrival()
	for _, entry := range entries {
		leftFor, digits, _ := strings.Cut(entry.Name(), "-")
		arrival, err := strconv.ParseInt(digits, 10, 64)
		if err != nil {
			continue
		}
		info, err := entry.Info()
		if err != nil || info.Size() > 0 {
			continue
		}
		// An arrival in the future is from before the machine was restarted.
		expired := time.Since(info.ModTime()).Abs() > keptFor || arrival > now
		switch {
		case expired:
			p.open(entry.Name(), arrival).Remove()
		case leftFor == owner && found == nil:
			found = p.open(entry.Name(), arrival)
		}
	}
	return found
}

// open takes a place that exists, or returns nil if a run waits in it.
func (p Places) open(name string, arrival int64) *Place {
	file, err := safefile.Open(filepath.Join(string(p), name), os.O_RDWR)
	if err != nil {
		return nil
	}
	return lockPlace(file, arrival)
}

// Keep makes a new place for an owner, or returns nil if it cannot.
func (p Places) Keep(owner string, arrival int64) *Place {
	if p == "" {
		return nil
	}
	name := fmt.Sprintf("%s-%0*d", owner, arrivalDigits, arrival)
	file, err := safefile.OpenPrivate(filepath.Join(string(p), name), os.O_RDWR)
	if err != nil {
		return nil
	}
	return lockPlace(file, arrival)
}

// lockPlace makes an open file this run's place, or closes it and returns nil.
func lockPlace(file *os.File, arrival int64) *Place {
	if err := filelock.Try(file); err != nil || !filelock.InPlace(file) {
		_ = file.Close()
		return nil
	}
	filelock.Announce(file)
	return &Place{Arrival: arrival, file: file}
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
	if p == nil {
		return
	}
	_ = safefile.Remove(p.file.Name())
	filelock.Close(p.file)
	if p.notePath != "" {
		_ = safefile.Remove(p.notePath)
	}
}
