package history

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"github.com/buger/jsonparser"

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
	ExitCode    *int          // nil if the holder could not know it
	OutOfMemory bool          // the guard ended its command
	EndedAlone  bool          // and no other run was the cause
}

// EndedAt is when it gave the lock back.
func (e Entry) EndedAt() time.Time { return e.StartedAt.Add(e.Held) }

// Succeeded reports whether the work is known to have run to its end.
func (e Entry) Succeeded() bool { return e.ExitCode != nil && !e.Failed() }

// Failed reports whether it is known not to have. With no exit code, an entry has
// neither succeeded nor failed.
func (e Entry) Failed() bool { return e.OutOfMemory || e.ExitCode != nil && *e.ExitCode != 0 }

// encode puts the keys first, so that a reader can skip a line unparsed.
func (e Entry) encode() []byte {
	peak := "null"
	if e.Peak > 0 {
		peak = strconv.FormatInt(e.Peak, 10)
	}
	code := "null"
	if e.ExitCode != nil {
		code = strconv.Itoa(*e.ExitCode)
	}
	line := fmt.Appendf(nil, `{"key":%d,"family":%d,"command":%s,"cwd":%s,"startedAtMs":%d,"waitedMs":%d,"heldMs":%d,"peakBytes":%s,"exitCode":%s`,
		e.Key, e.Family, quoteWithin(e.Command, commandLimit), quoteWithin(e.Cwd, cwdLimit),
		e.StartedAt.UnixMilli(), e.Waited.Milliseconds(), e.Held.Milliseconds(), peak, code)
	if e.Folder != "" { // a worktree may be gone by the time that anyone asks
		line = fmt.Appendf(line, `,"folder":%s`, quoteWithin(e.Folder, cwdLimit))
	}
	if e.Hold > 0 {
		line = fmt.Appendf(line, `,"hold":%d`, e.Hold)
	}
	if e.OutOfMemory {
		line = append(line, `,"outOfMemory":true`...)
	}
	if e.EndedAlone {
		line = append(line, `,"endedAlone":true`...)
	}
	return append(line, '}')
}

// quoteWithin quotes as much of s as takes about limit bytes, escapes included.
func quoteWithin(s string, limit int) []byte {
	for n := limit; ; n /= 2 {
		if quoted := record.Quote(text.Cut(s, n)); len(quoted) <= limit+limit/4 {
			return quoted
		}
	}
}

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
	n, err := jsonparser.ParseInt(digits)
	return n, rest, labelled && err == nil
}

// A decoder fills in an entry, a key at a time. It ignores keys that it does not know.
type decoder struct {
	Entry
	required int // how many of the keys that every entry has were found
}

// requiredKeys counts command, cwd, startedAtMs, waitedMs and heldMs.
const requiredKeys = 5

// decode reports false for a line that is torn, or is not an entry. It uses
// jsonparser because encoding/json takes four times as long.
func decode(line []byte) (Entry, bool) {
	var d decoder
	err := jsonparser.ObjectEach(line, func(key, value []byte, kind jsonparser.ValueType, _ int) error {
		switch kind {
		case jsonparser.String:
			return d.setText(key, value)
		case jsonparser.Boolean:
			d.setFlag(key, string(value) == "true")
		case jsonparser.Number:
			if n, err := jsonparser.ParseInt(value); err == nil {
				d.setNumber(key, n)
			}
		}
		return nil
	})
	if d.Key == 0 { // another program wrote it
		d.Key = hash(d.Cwd, "", d.Command)
	}
	return d.Entry, err == nil && d.required == requiredKeys && bytes.HasSuffix(line, []byte("}"))
}

func (d *decoder) setText(key, quoted []byte) (err error) {
	switch string(key) {
	case "command":
		d.Command, err = jsonparser.ParseString(quoted)
		d.required++
	case "cwd":
		d.Cwd, err = jsonparser.ParseString(quoted)
		d.required++
	case "folder":
		d.Folder, err = jsonparser.ParseString(quoted)
	}
	return err
}

func (d *decoder) setFlag(key []byte, value bool) {
	switch string(key) {
	case "outOfMemory":
		d.OutOfMemory = value
	case "endedAlone":
		d.EndedAlone = value
	}
}

// setNumber bounds each figure, so that no sum or time can overflow.
func (d *decoder) setNumber(key []byte, n int64) {
	switch string(key) {
	case "key":
		d.Key = n
	case "family":
		d.Family = n
	case "startedAtMs":
		d.StartedAt = boundedTime(n)
		d.required++
	case "waitedMs":
		d.Waited = record.Duration(n)
		d.required++
	case "heldMs":
		d.Held = record.Duration(n)
		d.required++
	case "hold":
		d.Hold = int(max(0, min(n, 1<<30)))
	case "peakBytes":
		d.Peak = max(0, min(n, 1<<50))
	case "exitCode":
		code := int(n)
		d.ExitCode = &code
	}
}

func boundedTime(ms int64) time.Time { return time.UnixMilli(max(0, min(ms, 1<<43))) }
