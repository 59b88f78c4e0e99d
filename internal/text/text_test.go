package text

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestEscape(t *testing.T) {
	for in, want := range map[string]string{
		`go test "./..." \ é 日本`: `go test "./..." \ é 日本`,
		"a\nb\r\tc":              `a\nb\r\tc`,
		"\x1b[2J\x00\x7f":        `\x1b[2J\x00\x7f`,
		"\u009b\u2028\u202e":     `\u009b\u2028\u202e`,
		"\x9b":                   "\ufffd",
	} {
		require.Equal(t, want, Escape(in))
	}
}

func TestElapsed(t *testing.T) {
	for in, want := range map[time.Duration]string{
		-time.Hour:               "0s",
		499 * time.Millisecond:   "0s",
		500 * time.Millisecond:   "1s",
		59499 * time.Millisecond: "59s",
		59500 * time.Millisecond: "1m 0s",
		65 * time.Second:         "1m 5s",
		2 * time.Hour:            "120m 0s",
	} {
		require.Equal(t, want, Elapsed(in))
	}
}

func TestShowCutsLongTextAtACharacter(t *testing.T) {
	require.Equal(t, strings.Repeat("x", 4096), Show(strings.Repeat("x", 4096)))
	require.Equal(t, strings.Repeat("€", 1365)+"…", Show(strings.Repeat("€", 70_000)))
}
