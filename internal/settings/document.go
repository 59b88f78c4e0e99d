package settings

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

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

// decode parses the file's bytes. An error names the line.
func decode(data []byte) (doc document, unknownKeys []string, err error) {
	// Editors add a byte order mark, and Windows PowerShell writes UTF-16.
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return doc, nil, err
	}
	err = toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&doc)

	var unknown *toml.StrictMissingError
	var bad *toml.DecodeError
	switch {
	case errors.As(err, &unknown): // which the library reports only after it has read the rest
		unknownKeys, err = listUnknown(unknown)
	case errors.As(err, &bad):
		err = explain(bad, data)
	}
	return doc, unknownKeys, err
}

// listUnknown returns the keys that no setting has, in order. It fails for a rule such as
// py.test that was written without quotes, and so was read as a table py with a key test.
func listUnknown(unknown *toml.StrictMissingError) (keys []string, err error) {
	for _, missing := range unknown.Errors {
		key := missing.Key()
		if strings.EqualFold(key[0], "needs") {
			rule := text.Cut(strings.Join(key[1:], "."), 200)
			return nil, fmt.Errorf("under [needs], a . parts a key in two, so put this rule in quotes: %q", rule)
		}
		keys = append(keys, key[0])
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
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

// Prepend returns a settings file's bytes with some lines at the top, where they are outside any
// table. The lines get the file's own encoding and line ending.
func Prepend(data []byte, lines []string) []byte {
	mark := ""
	encoder := encoding.Nop.NewEncoder()
	for candidate, enc := range map[string]encoding.Encoding{
		"\xef\xbb\xbf": encoding.Nop,
		"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		if bytes.HasPrefix(data, []byte(candidate)) {
			mark = candidate
			encoder = enc.NewEncoder()
		}
	}
	ending := "\n"
	if bytes.ContainsRune(data, '\r') {
		ending = "\r\n"
	}
	added, _ := encoder.String(strings.Join(lines, ending) + ending)
	return append([]byte(mark+added), data[len(mark):]...)
}
