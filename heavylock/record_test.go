//go:build unix

package heavylock

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/heavylock/heavy-lock/internal/proc"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

var referenceHolder = Holder{
	ID: "3f1c9a52-0d4e-4b8f-9a71-5c2e8d6b4f10", PID: 4242, ProcessStartedAt: "Sat Sep 26 12:00:00 2026",
	Command: "pnpm test", Cwd: "/repo", StartedAt: time.UnixMilli(1790409600123),
}

func reference(tb testing.TB) string {
	data, err := os.ReadFile("../testdata/reference-holder.lock")
	require.NoError(tb, err)
	return string(data)
}

func TestReferenceHolderIsEncodedAndDecodedExactly(t *testing.T) {
	require.Equal(t, reference(t), string(referenceHolder.encode()))
	require.Equal(t, &referenceHolder, decodeHolder([]byte(reference(t))))
}

// Only the pid and its start time are replaced: no test can choose those.
func TestReferenceHolderIsWaitedOn(t *testing.T) {
	s := parallel(t)
	p := s.Sleeper()
	record := strings.NewReplacer("4242", strconv.Itoa(p.PID), referenceHolder.ProcessStartedAt, locktest.Ps(t, "lstart", p.PID)).Replace(reference(t))
	s.Write(s.Path, record)

	w := s.queue("next")
	since := referenceHolder.StartedAt.In(proc.Zone()).Format(time.TimeOnly)
	require.Contains(t, w.stderr.String(), fmt.Sprintf("heavy-process lock: waiting for pid %d running `pnpm test` in /repo since %s (", p.PID, since))
	require.Equal(t, record, s.Read(s.Path))
	p.Finish()
	w.served()
	s.RequireClean()
}

func TestTheLockFileIsExact(t *testing.T) {
	s := parallel(t)
	before := time.Now().UnixMilli()
	p := s.holderProcess("go test <a> & b")
	h := s.recorded()
	require.Regexp(t, `^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`, h.ID)
	require.WithinRange(t, h.StartedAt, time.UnixMilli(before), time.Now())
	require.Equal(t, fmt.Sprintf(`{"id":"%s","pid":%d,"processStartedAt":"%s","command":"go test <a> & b","cwd":"%s","startedAtMs":%d}`,
		h.ID, p.PID, locktest.Ps(t, "lstart", p.PID), s.Dir, h.StartedAt.UnixMilli()), s.Read(s.Path))
	require.Equal(t, []string{"heavy.lock", "heavy.lock.gate"}, s.Files())
	require.Equal(t, s.Read(s.Path), s.Read(s.Path+".gate"))

	p.Finish()
	s.hold()
	require.NotEqual(t, h.ID, s.recorded().ID)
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
		require.Equal(t, want, string(quote(in)), "%q", in)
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
		want.Command, want.Cwd = anyText.Draw(t, "command"), anyText.Draw(t, "cwd")
		require.True(t, utf8.Valid(want.encode()))
		got := decodeHolder(want.encode())
		require.NotNil(t, got)
		if !utf8.ValidString(want.Command) || !utf8.ValidString(want.Cwd) {
			want.Command, want.Cwd, got.Command, got.Cwd = valid(want.Command), valid(want.Cwd), valid(got.Command), valid(got.Cwd)
		}
		require.Equal(t, &want, got)
	})
}

func TestDecodingIsAsLenientAsOtherImplementations(t *testing.T) {
	ref := reference(t)
	for name, record := range map[string]string{
		"whitespace":   " " + strings.ReplaceAll(ref, `,"`, ",\r\n \"") + "\n",
		"key order":    `{"pid":4242,` + strings.Replace(ref[1:], `"pid":4242,`, "", 1),
		"unknown keys": `{"branch":"main","more":[{"a":null}],"huge":1e999,` + ref[1:],
		"float pid":    strings.Replace(ref, "4242", "4242.0", 1),
		"exponent":     strings.Replace(ref, "4242", "4.242e3", 1),
		"fraction":     strings.Replace(ref, "123}", "123.4}", 1),
		"repeated key": `{"pid":"first",` + ref[1:],
	} {
		require.Equal(t, &referenceHolder, decodeHolder([]byte(record)), name)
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
	for _, record := range records {
		require.Nil(t, decodeHolder([]byte(record)), record)
	}
}

func FuzzDecodeHolder(f *testing.F) {
	f.Add([]byte(reference(f)))
	f.Add([]byte(`{"id":"\ud800","pid":-0,"processStartedAt":"","command":"\u0000","cwd":"","startedAtMs":1e300}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if h := decodeHolder(data); h != nil {
			require.Equal(t, h, decodeHolder(h.encode()))
			require.NotContains(t, h.describe(time.Now()), "\n")
		}
	})
}
