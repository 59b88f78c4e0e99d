package settings

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/pelletier/go-toml/v2"

	"github.com/heavylock/heavy-lock/internal/text"
)

// A document is the settings file, as it is written.
type document struct {
	Slots   scalar
	Budget  scalar
	Guard   scalar
	Timeout scalar
	History scalar
	Idle    scalar
	Steps   scalar
	Needs   map[string]scalar
}

// A scalar is a string, a number or a boolean, as text. So a value means the same with
// quotes and without, and the same as in a variable.
type scalar struct {
	typed string
	given bool
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *scalar) UnmarshalText(typed []byte) error {
	s.typed = strings.TrimSpace(string(typed))
	s.given = true
	return nil
}

// keyLimit keeps a run quick: the library takes time with the square of the keys.
const keyLimit = 10_000

// decode parses the file's bytes. An error names the line.
func decode(data []byte) (doc document, unknownKeys []string, err error) {
	data = toUTF8(data)
	if keysAtMost(data) > keyLimit {
		return doc, nil, fmt.Errorf("it has more than %d keys, counting each =, [ and . as one", keyLimit)
	}
	// The library's strict mode would list the unknown keys, but goes through the whole
	// file again for each.
	var everything map[string]any
	err = toml.Unmarshal(data, &doc)
	if err == nil {
		err = toml.Unmarshal(data, &everything)
	}
	var bad *toml.DecodeError
	if errors.As(err, &bad) {
		return doc, nil, explain(bad, data)
	}
	if rule := dottedRule(everything); rule != "" {
		return doc, nil, fmt.Errorf("under [needs], a . parts a key in two, so put this rule in quotes: %q", text.Cut(rule, 200))
	}
	for _, key := range slices.Sorted(maps.Keys(everything)) {
		if !isKnown(key) {
			unknownKeys = append(unknownKeys, key)
		}
	}
	return doc, unknownKeys, err
}

// dottedRule returns a rule such as py.test that was written without quotes, and so has
// been read as a table py with a key test. It returns "" if there is none.
func dottedRule(everything map[string]any) string {
	needs, _ := everything["needs"].(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(needs)) {
		if inner, _ := needs[key].(map[string]any); len(inner) > 0 {
			return key + "." + slices.Min(slices.Collect(maps.Keys(inner)))
		}
	}
	return ""
}

// isKnown reports whether a document has a field for a key, which may be in any case.
func isKnown(key string) bool {
	key = strings.ToLower(key)
	return key == "needs" || slices.ContainsFunc(All, func(setting Setting) bool { return setting.Key == key })
}

// keysAtMost counts the marks that can make a key, on the lines that are not comments.
func keysAtMost(data []byte) (n int) {
	for _, line := range strings.Split(string(data), "\n") {
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			n += strings.Count(line, "=") + strings.Count(line, "[") + strings.Count(line, ".")
		}
	}
	return n
}

// explain words an error for someone who may not know TOML, and quotes its line.
func explain(bad *toml.DecodeError, data []byte) error {
	number, _ := bad.Position()
	lines := bytes.Split(data, []byte("\n"))
	line := text.Cut(string(bytes.TrimSpace(lines[max(1, min(number, len(lines)))-1])), 200)
	if key := bad.Key(); len(key) > 0 { // the library's own words would be of Go's types
		return fmt.Errorf("line %d, `%s`: %s is given twice, or has the wrong kind of value", number, line, text.Cut(strings.Join(key, "."), 200))
	}
	return fmt.Errorf("line %d, `%s`: %s; put a size, a duration or a rule in plain quotes, and a path with backslashes in single ones",
		number, line, strings.TrimPrefix(bad.Error(), "toml: "))
}

// toUTF8 takes off a byte order mark, and converts the UTF-16 that Windows PowerShell writes.
func toUTF8(data []byte) []byte {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}):
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		order = binary.BigEndian
	default:
		return bytes.TrimPrefix(data, []byte("\uFEFF"))
	}
	var units []uint16
	for i := 2; i+1 < len(data); i += 2 {
		units = append(units, order.Uint16(data[i:]))
	}
	return []byte(string(utf16.Decode(units)))
}
