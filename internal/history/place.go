package history

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/internal/filelock"
	"github.com/heavylock/heavy-lock/internal/record"
)

const (
	placesFolder = "places"
	// placeLife is how long a place is kept after its run has gone.
	placeLife = 2 * time.Minute
)

// A Place is a waiter's arrival, kept for its retry. It is an empty file called
// <who>-<arrival>, which the waiter locks. Its time says when that was last alive.
// The methods do nothing on a nil Place.
type Place struct {
	Arrival int64
	file    *os.File
	touched time.Time
}

// Resume takes the earliest place that was left for who, or returns nil. It
// clears away those that have expired. now is the present, as an arrival.
func Resume(s Store, who string, now int64) (found *Place) {
	if s == "" {
		return nil
	}
	entries, _ := os.ReadDir(s.path(placesFolder))
	for _, entry := range entries {
		owner, digits, _ := strings.Cut(entry.Name(), "-")
		arrival, parseErr := strconv.ParseInt(digits, 10, 64)
		info, err := entry.Info()
		if parseErr != nil || err != nil || info.Size() > 0 {
			continue
		}
		expired := time.Since(info.ModTime()).Abs() > placeLife || arrival > now // as after a restart
		if !expired && (owner != who || found != nil) {
			continue
		}
		file, err := record.Open(s.path(filepath.Join(placesFolder, entry.Name())), os.O_RDWR)
		if place := occupy(file, err, arrival); expired {
			place.UseUp()
		} else {
			found = place
		}
	}
	return found
}

// Stand makes a new place, or returns nil if it cannot.
func Stand(s Store, who string, arrival int64) *Place {
	if s == "" {
		return nil
	}
	file, err := s.openPrivate(filepath.Join(placesFolder, fmt.Sprintf("%s-%020d", who, arrival)), os.O_RDWR)
	return occupy(file, err, arrival)
}

func occupy(file *os.File, openErr error, arrival int64) *Place {
	if openErr != nil {
		return nil
	}
	if filelock.Try(file) != nil || !filelock.InPlace(file) {
		_ = file.Close()
		return nil
	}
	return &Place{Arrival: arrival, file: file}
}

// Touch says that the run is still there, since a KILL gives it no last word.
func (p *Place) Touch() {
	if now := time.Now(); p != nil && now.Sub(p.touched) > placeLife/12 {
		p.touched = now
		_ = os.Chtimes(p.file.Name(), now, now)
	}
}

// Leave leaves the place for a retry.
func (p *Place) Leave() {
	if p != nil {
		p.touched = time.Time{}
		p.Touch()
		filelock.Close(p.file)
	}
}

// UseUp ends the place.
func (p *Place) UseUp() {
	if p != nil {
		_ = record.Remove(p.file.Name())
		filelock.Close(p.file)
	}
}
