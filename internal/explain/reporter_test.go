//go:build unix

package explain

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
)

// named gives a holder with no advice.
func named(h *record.Holder) HeldBy {
	return HeldBy{
		Runs:    []forecast.Row{{ID: h.ID, Note: h.Note()}},
		Advice:  func() string { return "" },
		Kinship: func() Kinship { return Kinship{} },
	}
}

func TestStatusLinesAreExactAndComeWhenDue(t *testing.T) {
	zone := time.FixedZone("", 2*60*60)
	taken := time.Date(2026, 9, 26, 14, 2, 10, 0, zone).UTC()
	first := &record.Holder{ID: "a", PID: 41235, Command: "pnpm test", Cwd: "/repos/app", StartedAt: taken}
	second := &record.Holder{ID: "b", PID: 7, Command: "echo \x1b[2J\nhi", Cwd: "/tmp/\r", StartedAt: taken.Add(time.Hour)}
	var out strings.Builder
	p := NewReporter(&out, time.Minute)
	p.out = &out
	p.began = taken.Add(5 * time.Second)
	p.zone = func() *time.Location { return zone }
	at := func(seconds int) time.Time { return p.began.Add(time.Duration(seconds) * time.Second) }

	p.Acquired(at(0))
	require.Empty(t, out.String(), "nothing without a wait")
	require.Equal(t, time.Minute, p.Waiting(named(first), at(0)))
	require.Equal(t, time.Second, p.Waiting(named(first), at(59)))
	p.Waiting(named(first), at(60))
	p.Waiting(named(second), at(61))
	p.Waiting(named(second), at(120))
	p.Acquired(at(120))
	require.Equal(t, ""+
		"heavy-process lock: waiting for pid 41235 running `pnpm test` in /repos/app since 14:02:10 (5s)\n"+
		"heavy-process lock: waiting for pid 41235 running `pnpm test` in /repos/app since 14:02:10 (1m 5s)\n"+
		"heavy-process lock: waiting for pid 7 running `echo \\x1b[2J\\nhi` in /tmp/\\r since 15:02:10 (0s)\n"+
		"heavy-process lock: acquired after 2m 0s\n", out.String())
}

func TestAnAncestorIsPointedOutOnceAfterTenSeconds(t *testing.T) {
	var out strings.Builder
	p := NewReporter(&out, time.Minute)
	p.out = &out
	warnings := func(id string, ancestor *record.Note, after time.Duration) int {
		held := named(&record.Holder{ID: id})
		held.Kinship = func() Kinship { return Kinship{Ancestor: ancestor} }
		p.Waiting(held, p.began.Add(after))
		return strings.Count(out.String(), "is an ancestor of this run")
	}
	require.Zero(t, warnings("a", &record.Note{}, 9*time.Second))
	require.Zero(t, warnings("b", nil, 10*time.Second))
	require.Equal(t, 1, warnings("c", &record.Note{}, 10*time.Second))
	require.Equal(t, 1, warnings("d", &record.Note{}, time.Hour))
}
