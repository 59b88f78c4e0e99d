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
	StartedAt    time.Time
	Waited, Held time.Duration
	Peak         int64 // bytes, or 0 if not measured
	ExitCode     *int  // nil if the holder gave none
}

// Succeeded reports whether the work is known to have run to its end.
func (e Entry) Succeeded() bool { return e.ExitCode != nil && *e.ExitCode == 0 }

// Failed reports whether it is known not to have. With no exit code, an entry has
// neither succeeded nor failed.
func (e Entry) Failed() bool { return e.ExitCode != nil && *e.ExitCode != 0 }

// encode puts the keys first, so that a reader can skip a line unparsed.
func (e Entry) encode() []byte {
	peak := "null"
	code := "null"
	if e.Peak > 0 {
		peak = strconv.FormatInt(e.Peak, 10)
	}
	if e.ExitCode != nil {
		code = strconv.Itoa(*e.ExitCode)
	}
	return fmt.Appendf(nil, `{"key":%d,"family":%d,"command":%s,"cwd":%s,"startedAtMs":%d,"waitedMs":%d,"heldMs":%d,"peakBytes":%s,"exitCode":%s}`,
		e.Key, e.Family, fit(e.Command, commandLimit), fit(e.Cwd, cwdLimit),
		e.StartedAt.UnixMilli(), e.Waited.Milliseconds(), e.Held.Milliseconds(), peak, code)
}

// fit quotes as much of s as takes about limit bytes, escapes included.
func fit(s string, limit int) []byte {
	for n := limit; ; n /= 2 {
		if quoted := record.Quote(text.Cut(s, n)); len(quoted) <= limit+limit/4 {
			return quoted
		}
	}
}

// leadingKeys returns the keys of a line that starts as encode's do.
func leadingKeys(line []byte) (key, family int64, ok bool) {
	number := func(label string) int64 {
		rest, labelled := bytes.CutPrefix(line, []byte(label))
		var digits []byte
		digits, line, _ = bytes.Cut(rest, []byte(","))
		n, err := jsonparser.ParseInt(digits)
		ok = ok && labelled && err == nil
		return n
	}
	ok = true
	key = number(`{"key":`)
	family = number(`"family":`)
	return key, family, ok
}

// decode reports false for a line that is torn, or is not an entry. It uses
// jsonparser because encoding/json takes four times as long.
func decode(line []byte) (e Entry, ok bool) {
	const needed = 5
	found := 0
	err := jsonparser.ObjectEach(line, func(key, value []byte, kind jsonparser.ValueType, _ int) (err error) {
		if kind == jsonparser.String {
			switch string(key) {
			case "command":
				e.Command, err = jsonparser.ParseString(value)
				found++
			case "cwd":
				e.Cwd, err = jsonparser.ParseString(value)
				found++
			}
			return err
		}
		n, notWhole := jsonparser.ParseInt(value)
		if notWhole != nil {
			return nil
		}
		span := time.Duration(max(0, min(n, 1<<36))) * time.Millisecond // two years, so that sums cannot overflow
		switch string(key) {
		case "key":
			e.Key = n
		case "family":
			e.Family = n
		case "startedAtMs":
			e.StartedAt = time.UnixMilli(max(0, min(n, 1<<43)))
			found = found + 1
		case "waitedMs":
			e.Waited = span
			found = found + 1
		case "heldMs":
			e.Held = span
			found = found + 1
		case "peakBytes":
			e.Peak = max(0, min(n, 1<<50))
		case "exitCode":
			code := int(n)
			e.ExitCode = &code
		}
		return nil
	})
	if e.Key == 0 { // another program wrote it
		e.Key = hash(e.Cwd, "", e.Command)
	}
	return e, err == nil && found == needed && bytes.HasSuffix(line, []byte("}"))
}
