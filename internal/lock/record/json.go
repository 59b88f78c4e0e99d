package record

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Rule 2 fixes the bytes of the lock file, and rule 3 what counts as a record, more strictly
// than encoding/json can. So that one file is written and read with the functions here.

// Quote returns s as JSON.stringify writes it. encoding/json differs on <, >,
// &, U+2028, U+2029 and invalid UTF-8.
func Quote(s string) []byte {
	const (
		special = "\"\\\b\f\n\r\t" // the characters that have a short escape
		letters = `"\bfnrt`        // what follows the backslash for each
	)
	out := append(make([]byte, 0, len(s)+2), '"')
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		// JavaScript reads a character that is cut short as a single U+FFFD.
		for r == utf8.RuneError && size < len(s) && !utf8.FullRuneInString(s[:size+1]) {
			size++
		}
		s = s[size:]
		switch i := strings.IndexRune(special, r); {
		case i >= 0:
			out = append(out, '\\', letters[i])
		case r < ' ':
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"')
}

// An object is decoded JSON. A struct will not do: encoding/json would fill it
// from a key in any letter case, and pass over a null or a missing key.
type object map[string]json.RawMessage

// parseObject returns nil, which has no keys, for anything but a JSON object.
func parseObject(data []byte) object {
	var o object
	if json.Unmarshal(data, &o) != nil {
		return nil
	}
	return o
}

// text stores the string at key in value, and reports whether there is one.
func (o object) text(key string, value *string) bool {
	raw := o[key]
	if len(raw) < 2 || raw[0] != '"' {
		return false
	}
	if !bytes.Contains(raw, []byte{'\\'}) && utf8.Valid(raw) {
		*value = string(raw[1 : len(raw)-1]) // spares a long command two more passes
		return true
	}
	return json.Unmarshal(raw, value) == nil
}

// number stores the number at key in value, and reports whether there is one.
func (o object) number(key string, value *float64) bool {
	raw := o[key]
	if len(raw) == 0 {
		return false
	}
	// It is valid JSON already, of which only a number parses.
	n, err := strconv.ParseFloat(string(raw), 64)
	*value = n
	return err == nil
}

// exactLimit bounds the integers that JSON carries exactly.
const exactLimit = 1 << 53

func fromMillis(ms float64) time.Time {
	return time.UnixMilli(int64(max(-exactLimit, min(ms, exactLimit))))
}

// Duration converts milliseconds from a file. It stops at about two years, so
// that sums cannot overflow whatever the file says.
func Duration(ms int64) time.Duration {
	return time.Duration(max(0, min(ms, 1<<36))) * time.Millisecond
}
