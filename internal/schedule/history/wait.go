package history

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// The files of the waits that gave up.
const (
	currentWaits = "waits.jsonl"
	olderWaits   = "waits-older.jsonl" // the last full file
)

// A Wait is one that ended without the lock.
type Wait struct {
	Began  time.Time
	Lasted time.Duration
}

// waitJSON is a Wait as its line has it.
type waitJSON struct {
	SinceMs  int64 `json:"sinceMs"`
	WaitedMs int64 `json:"waitedMs"`
}

// AddWait remembers a wait. Any number of processes may call it at once.
func (s Store) AddWait(w Wait) error {
	if s == "" {
		return nil
	}
	line, _ := json.Marshal(waitJSON{SinceMs: w.Began.UnixMilli(), WaitedMs: w.Lasted.Milliseconds()})
	full, err := s.appendLine(currentWaits, line)
	if !full {
		return err
	}
	return safefile.Rename(s.path(currentWaits), s.path(olderWaits))
}

// Waits returns those that it can read.
func (s Store) Waits() (waits []Wait) {
	for _, name := range []string{olderWaits, currentWaits} {
		data, _ := safefile.Read(s.path(name))
		for _, line := range bytes.Split(data, []byte("\n")) {
			var doc waitJSON
			if err := json.Unmarshal(line, &doc); err == nil {
				waits = append(waits, Wait{Began: boundedTime(doc.SinceMs), Lasted: record.Duration(doc.WaitedMs)})
			}
		}
	}
	return waits
}
