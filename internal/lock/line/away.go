package line

import (
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/filelock"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// A run that gives up and retries is out of the line between its tries, and in a
// shared hold those behind it would fill the room that it waits for. So it leaves a
// note of its terms beside its kept place, called <order>-<lock>-<owner>.json. The
// place itself must stay empty, for the releases that know of no such note.

// awayFor is how long after its run has gone a place holds others back.
const awayFor = 30 * time.Second

// An Away is a waiter that left the line a moment ago, and is expected back.
type Away struct {
	Order string // as for [Waiter.Order]
	Note  record.Note
}

// lockTag tells the notes for one lock from those for another.
func (l Line) lockTag() string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(l.folder))) }

// Reserve makes the place hold back those who would pass it while its run is away.
// ticket must be that of the run in the place. Only the first call does anything.
func (p *Place) Reserve(ticket *Ticket) {
	if p == nil || p.reserved {
		return
	}
	p.reserved = true
	folder, name := filepath.Split(p.file.Name())
	owner, _, _ := strings.Cut(name, "-")
	path := filepath.Join(folder, ticket.Order()+"-"+ticket.line.lockTag()+"-"+owner+noteSuffix)
	file, err := safefile.OpenPrivate(path, os.O_WRONLY|os.O_TRUNC)
	if err != nil {
		return
	}
	_, _ = file.Write(record.Note{Terms: ticket.note.Terms}.Encode())
	_ = file.Close()
	p.notePath = path
}

// parseAwayNote returns the parts of a note's name, and the name of its place.
func parseAwayNote(name string) (order, lockTag, place string, ok bool) {
	base, isNote := strings.CutSuffix(name, noteSuffix)
	parts := strings.Split(base, "-")
	if !isNote || len(parts) != 3 || len(parts[0]) != arrivalDigits {
		return "", "", "", false
	}
	return parts[0], parts[1], parts[2] + "-0" + parts[0][1:], true
}

// Away returns, in order, those who have left a line from before an order. present
// lists the orders of those who are known to be in it, which spares their files.
func (p Places) Away(l Line, before string, present []string) (away []Away) {
	folder, err := safefile.OpenFolder(string(p))
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	ours := l.lockTag()
	for _, name := range names {
		order, lockTag, place, ok := parseAwayNote(name)
		if !ok || lockTag != ours || order >= before || slices.Contains(present, order) || !p.justLeft(place) {
			continue
		}
		data, _ := safefile.Read(filepath.Join(string(p), name))
		if note, ok := record.DecodeNote(data); ok {
			away = append(away, Away{Order: order, Note: note})
		}
	}
	slices.SortFunc(away, func(a, b Away) int { return strings.Compare(a.Order, b.Order) })
	return away
}

// justLeft reports whether a place is empty, and was in use within awayFor.
func (p Places) justLeft(place string) bool {
	file, err := safefile.Open(filepath.Join(string(p), place), os.O_RDONLY)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	return err == nil && time.Since(info.ModTime()).Abs() < awayFor && filelock.Query(file) == filelock.Free
}

// clearAwayNotes removes those of the entries that are notes whose place has gone.
func (p Places) clearAwayNotes(entries []os.DirEntry) {
	exists := map[string]bool{}
	for _, entry := range entries {
		exists[entry.Name()] = true
	}
	for _, entry := range entries {
		if _, _, place, ok := parseAwayNote(entry.Name()); ok && !exists[place] {
			_ = safefile.Remove(filepath.Join(string(p), entry.Name()))
		}
	}
}
