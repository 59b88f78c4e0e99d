package record_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/heavylock/heavy-lock/internal/explain"
	"github.com/heavylock/heavy-lock/internal/lock/record"
)

var referenceHolder = record.Holder{
	ID: "3f1c9a52-0d4e-4b8f-9a71-5c2e8d6b4f10", PID: 4242, ProcessStartedAt: "Sat Sep 26 12:00:00 2026",
	Command: "pnpm test", Cwd: "/repo", StartedAt: time.UnixMilli(1790409600123),
}

func reference(tb testing.TB) string {
	data, err := os.ReadFile("../../../testdata/reference-holder.lock")
	require.NoError(tb, err)
	return string(data)
}

func TestReferenceHolderIsEncodedAndDecodedExactly(t *testing.T) {
	require.Equal(t, reference(t), string(referenceHolder.Encode()))
	require.Equal(t, &referenceHolder, record.Decode([]byte(reference(t))))
}

// The right side is Node 20's JSON.stringify(Buffer.from(left).toString()).
func TestEscapesAreThoseOfJSONStringify(t *testing.T) {
	for in, want := range map[string]string{
		"":                     `""`,
		`"\/`:                  `"\"\\/"`,
		"\b\f\n\r\t":           `"\b\f\n\r\t"`,
		"\x00\x0b\x1b\x1f":     `"\u0000\u000b\u001b\u001f"`,
		"<>&'\x7f":             "\"<>&'\x7f\"",
		"\u2028\u2029\u0085é😀": "\"\u2028\u2029\u0085é😀\"",
		"\ufffda":              "\"\ufffda\"",
		"a\xff\xfeb":           "\"a\ufffd\ufffdb\"",
		"\xe2\x82b":            "\"\ufffdb\"",
		"\xf0\x9f\x98":         "\"\ufffd\"",
		"\xed\xa0\x80":         "\"\ufffd\ufffd\ufffd\"",
	} {
		require.Equal(t, want, string(record.Quote(in)), "%q", in)
	}
}

func TestAnyCommandAndFolderRoundTrip(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		require.NoError(t, seed.Value.Set("1"))
	}
	anyText := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))
	valid := func(s string) string { return strings.ReplaceAll(strings.ToValidUTF8(s, ""), "\ufffd", "") }
	rapid.Check(t, func(t *rapid.T) {
		want := referenceHolder
		want.Command = anyText.Draw(t, "command")
		want.Cwd = anyText.Draw(t, "cwd")
		require.True(t, utf8.Valid(want.Encode()))
		got := record.Decode(want.Encode())
		require.NotNil(t, got)
		if !utf8.ValidString(want.Command) || !utf8.ValidString(want.Cwd) {
			want.Command = valid(want.Command)
			want.Cwd = valid(want.Cwd)
			got.Command = valid(got.Command)
			got.Cwd = valid(got.Cwd)
		}
		require.Equal(t, &want, got)
	})
}

func TestDecodingIsAsLenientAsOtherImplementations(t *testing.T) {
	ref := reference(t)
	for name, data := range map[string]string{
		"whitespace":   " " + strings.ReplaceAll(ref, `,"`, ",\r\n \"") + "\n",
		"key order":    `{"pid":4242,` + strings.Replace(ref[1:], `"pid":4242,`, "", 1),
		"unknown keys": `{"branch":"main","more":[{"a":null}],"huge":1e999,` + ref[1:],
		"float pid":    strings.Replace(ref, "4242", "4242.0", 1),
		"exponent":     strings.Replace(ref, "4242", "4.242e3", 1),
		"fraction":     strings.Replace(ref, "123}", "123.4}", 1),
		"repeated key": `{"pid":"first",` + ref[1:],
	} {
		require.Equal(t, &referenceHolder, record.Decode([]byte(data)), name)
	}
}

func TestWhatIsNotAHolder(t *testing.T) {
	ref := reference(t)
	records := []string{"", "null", "[]", "4242", "not json", ref[:len(ref)-1], ref + "x", "[" + ref + "]", strings.Replace(ref, "4242", "4242.5", 1)}
	for _, key := range []string{"id", "pid", "processStartedAt", "command", "cwd", "startedAtMs"} {
		wrongType := "1"
		if key == "pid" || key == "startedAtMs" {
			wrongType = `"4242"`
		}
		records = append(records,
			strings.Replace(ref, `"`+key+`"`, `"other"`, 1),
			strings.Replace(ref, `"`+key+`"`, `"`+strings.ToUpper(key)+`"`, 1),
			ref[:len(ref)-1]+`,"`+key+`":null}`,
			ref[:len(ref)-1]+`,"`+key+`":`+wrongType+`}`)
	}
	for _, data := range records {
		require.Nil(t, record.Decode([]byte(data)), data)
	}
}

func FuzzDecodeHolder(f *testing.F) {
	f.Add([]byte(reference(f)))
	f.Add([]byte(`{"id":"\ud800","pid":-0,"processStartedAt":"","command":"\u0000","cwd":"","startedAtMs":1e300}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if h := record.Decode(data); h != nil {
			require.Equal(t, h, record.Decode(h.Encode()))
			require.NotContains(t, explain.Describe(h.Note(), time.Now()), "\n")
		}
	})
}

func TestAnUnchangedFileIsNotParsedAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	var cache record.Cache
	read := func(id string) *record.Holder {
		require.NoError(t, os.WriteFile(path, (&record.Holder{ID: id}).Encode(), 0o644))
		h, err := cache.Read(path)
		require.NoError(t, err)
		require.Equal(t, id, h.ID)
		return h
	}
	require.Same(t, read("a"), read("a"))
	require.Same(t, read("b"), read("b"))
}
