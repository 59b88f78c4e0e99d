package history

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/text"
)

// The most bytes that an entry keeps of each text.
const (
	commandLimit = 512
	cwdLimit     = 256
)

// An Entry is one hold that has ended.
type Entry struct {
	Subject
	StartedAt   time.Time
	Waited      time.Duration // before StartedAt
	Held        time.Duration // after StartedAt
	Peak        int64         // bytes, or 0 if not measured
	CPU         time.Duration // processor time, or 0 if not measured
	ExitCode    *int          // nil if the holder could not know it
	OutOfMemory bool          // the guard ended its command
	EndedAlone  bool          // and no other run was the cause
	Signalled   bool          // a signal to end was passed on to its command
	GaveWay     bool          // Held ends there, and its command ran on
}

// EndedAt is when it gave the lock back.
func (e Entry) EndedAt() time.Time { return e.StartedAt.Add(e.Held) }

// Succeeded reports whether the work is known to have run to its end.
func (e Entry) Succeeded() bool { return e.ExitCode != nil && !e.Failed() }

// Failed reports whether it is known not to have. With no exit code, an entry has
// neither succeeded nor failed.
func (e Entry) Failed() bool {
	return e.OutOfMemory || e.Signalled || e.ExitCode != nil && *e.ExitCode != 0
}

// CutShort reports whether the work failed only because somebody ended it. Ctrl-C can reach a
// command without passing through us, and shows in its exit code.
func (e Entry) CutShort() bool {
	const hangUp, interrupt, terminate = 128 + 1, 128 + 2, 128 + 15
	endedBySignal := e.ExitCode != nil && slices.Contains([]int{hangUp, interrupt, terminate}, *e.ExitCode)
	return !e.OutOfMemory && (e.Signalled || endedBySignal)
}

// entryJSON is an Entry as its line has it. The keys come first, so that a reader can skip
// a line unparsed.
type entryJSON struct {
	Key         int64  `json:"key"`
	Family      int64  `json:"family"`
	Command     string `json:"command"`
	Cwd         string `json:"cwd"`
	StartedAtMs int64  `json:"startedAtMs"`
	WaitedMs    int64  `json:"waitedMs"`
	HeldMs      *int64 `json:"heldMs"` // a line without it is no entry
	PeakBytes   *int64 `json:"peakBytes"`
	ExitCode    *int   `json:"exitCode"`
	CPUMs       int64  `json:"cpuMs,omitempty"`
	Folder      string `json:"folder,omitempty"` // a worktree may be gone by the time that anyone asks
	Hold        int    `json:"hold,omitempty"`
	OutOfMemory bool   `json:"outOfMemory,omitempty"`
	EndedAlone  bool   `json:"endedAlone,omitempty"`
	Signalled   bool   `json:"signalled,omitempty"`
	GaveWay     bool   `json:"gaveWay,omitempty"`
}

func (e Entry) encode() []byte {
	held := e.Held.Milliseconds()
	doc := entryJSON{
		Key:         e.Key,
		Family:      e.Family,
		Command:     shorten(e.Command, commandLimit),
		Cwd:         shorten(e.Cwd, cwdLimit),
		StartedAtMs: e.StartedAt.UnixMilli(),
		WaitedMs:    e.Waited.Milliseconds(),
		HeldMs:      &held,
		ExitCode:    e.ExitCode,
		Folder:      shorten(e.Folder, cwdLimit),
		Hold:        e.Hold,
		OutOfMemory: e.OutOfMemory,
		EndedAlone:  e.EndedAlone,
		CPUMs:       e.CPU.Milliseconds(),
		Signalled:   e.Signalled,
		GaveWay:     e.GaveWay,
	}
	if e.Peak > 0 {
		doc.PeakBytes = &e.Peak
	}
	return record.Marshal(doc)
}

// shorten returns as much of s as takes about limit bytes in JSON, escapes included.
func shorten(s string, limit int) string {
	for n := limit; ; n /= 2 {
		if cut := text.Cut(s, n); len(record.Quote(cut)) <= limit+limit/4 {
			return cut
		}
	}
}

// decode reports false for a line that is torn, or is not an entry. It bounds each
// figure, so that no sum or time can overflow.
func decode(line []byte) (Entry, bool) {
	var doc entryJSON
	if err := json.Unmarshal(line, &doc); err != nil || doc.HeldMs == nil {
		return Entry{}, false
	}
	e := Entry{
		Subject: Subject{
			Command: text.Mask(doc.Command), // the format has not always masked secrets
			Cwd:     doc.Cwd,
			Folder:  doc.Folder,
			Key:     doc.Key,
			Family:  doc.Family,
			Hold:    max(0, doc.Hold),
		},
		StartedAt:   boundedTime(doc.StartedAtMs),
		Waited:      record.Duration(doc.WaitedMs),
		Held:        record.Duration(*doc.HeldMs),
		ExitCode:    doc.ExitCode,
		OutOfMemory: doc.OutOfMemory,
		EndedAlone:  doc.EndedAlone,
		CPU:         record.Duration(doc.CPUMs),
		Signalled:   doc.Signalled,
		GaveWay:     doc.GaveWay,
	}
	if doc.PeakBytes != nil {
		e.Peak = max(0, min(*doc.PeakBytes, 1<<50))
	}
	if e.Key == 0 { // another program wrote it
		e.Key = hash(e.Cwd, "", e.Command)
	}
	return e, true
}

func boundedTime(ms int64) time.Time { return time.UnixMilli(max(0, min(ms, 1<<43))) }

// leadingKeys returns the keys of a line that starts as encode's do.
func leadingKeys(line []byte) (key, family int64, ok bool) {
	key, rest, keyOK := cutNumber(line, `{"key":`)
	family, _, familyOK := cutNumber(rest, `"family":`)
	return key, family, keyOK && familyOK
}

// cutNumber reads a label, a number and a comma from the start of data.
func cutNumber(data []byte, label string) (n int64, rest []byte, ok bool) {
	rest, labelled := bytes.CutPrefix(data, []byte(label))
	digits, rest, _ := bytes.Cut(rest, []byte(","))
	n, err := strconv.ParseInt(string(digits), 10, 64)
	return n, rest, labelled && err == nil
}
