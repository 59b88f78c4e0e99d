package history

import (
	"bytes"
	"fmt"
	"time"

	"github.com/buger/jsonparser"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// Waits that gave up have files of their own. Among the holds, an older release would
// take each for a run of its command.
const (
	currentWaits = "waits.jsonl"
	olderWaits   = "waits-older.jsonl" // the last full file
)

// A Wait is one that ended without the lock.
type Wait struct {
	Began  time.Time
	Lasted time.Duration
}

// AddWait remembers a wait. Any number of processes may call it at once.
func (s Store) AddWait(w Wait) error {
	if s == "" {
		return nil
	}
	full, err := s.appendLine(currentWaits, fmt.Appendf(nil, `{"sinceMs":%d,"waitedMs":%d}`, w.Began.UnixMilli(), w.Lasted.Milliseconds()))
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
			since, sinceErr := jsonparser.GetInt(line, "sinceMs")
			waited, waitedErr := jsonparser.GetInt(line, "waitedMs")
			if sinceErr == nil && waitedErr == nil && bytes.HasSuffix(line, []byte("}")) {
				waits = append(waits, Wait{Began: boundedTime(since), Lasted: record.Duration(waited)})
			}
		}
	}
	return waits
}
