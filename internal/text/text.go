// Package text formats what the library and the command show to people.
package text

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/docker/go-units"
)

// Unsafe reports whether r could drive a terminal, start a new line or
// reorder the text around it.
func Unsafe(r rune) bool {
	if r <= unicode.MaxASCII {
		return r < ' ' || r == unicode.MaxASCII
	}
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

// Escape spells each unsafe character as Go would, such as \n or \x1b.
func Escape(s string) string {
	var out strings.Builder
	for _, r := range s {
		if Unsafe(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Elapsed formats d as rule 9 does, to the nearest second and never below 0.
func Elapsed(d time.Duration) string {
	seconds := int64(max(d, 0).Round(time.Second) / time.Second)
	if seconds < 60 {
		return fmt.Sprintf("%ds", seconds)
	}
	return fmt.Sprintf("%dm %ds", seconds/60, seconds%60)
}

// Cut returns s, or its first limit bytes and an ellipsis. It splits no character.
func Cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for back := 1; back < utf8.UTFMax && limit > 0 && !utf8.RuneStart(s[limit]); back++ {
		limit--
	}
	return s[:limit] + "…"
}

// Show returns another process's text as people should see it: escaped, and
// cut past 4 KiB.
func Show(s string) string { return Escape(Cut(s, 4<<10)) }

// Span formats d for a table or an estimate, more coarsely the longer it is.
func Span(d time.Duration) string {
	switch minutes := int64(d.Round(time.Minute) / time.Minute); {
	case d < 9950*time.Millisecond:
		return fmt.Sprintf("%.1fs", max(d, 0).Seconds())
	case minutes >= 100:
		return fmt.Sprintf("%dh %dm", minutes/60, minutes%60)
	}
	return Elapsed(d)
}

// Size formats bytes to four digits at most, in powers of 1024.
func Size(bytes int64) string {
	if bytes < 1<<30 {
		return fmt.Sprintf("%d MiB", (bytes+1<<19)>>20)
	}
	return units.CustomSize("%.1f %s", float64(bytes>>20)/1024, 1024, []string{"GiB", "TiB", "PiB"})
}

// In words a time to come, such as "in about 3m 10s". With atLeast set, d is only
// a lower bound.
func In(d time.Duration, atLeast bool) string {
	span := Elapsed(max(d, time.Second))
	if atLeast {
		return "in at least " + span
	}
	return "in about " + span
}
