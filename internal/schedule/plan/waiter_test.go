package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var noon = time.Date(2026, 9, 26, 12, 0, 0, 0, time.UTC)

const ms = time.Millisecond

// A walk feeds one waiter its looks.
type walk struct {
	t *testing.T
	WaitState
}

func newWalk(t *testing.T) *walk { return &walk{t, WaitState{Pace: UsualPace()}} }

func (w *walk) at(d time.Duration, seen Seen, want Move) {
	w.t.Helper()
	var got Move
	seen.Now = noon.Add(d)
	w.WaitState, got = w.Next(seen)
	require.Equal(w.t, want, got)
}

func TestAFreeLockGoesToTheFirstInLine(t *testing.T) {
	w := newWalk(t)
	w.at(0, Seen{Held: true}, Move{Sleep: time.Second})
	w.at(ms, Seen{Ahead: "a"}, Move{Sleep: 250 * ms})
	w.at(2*ms, Seen{}, Move{Take: true})
}

func TestPausedWaitersArePassedOneAtATime(t *testing.T) {
	w := newWalk(t)
	w.at(0, Seen{Ahead: "a"}, Move{Sleep: 250 * ms})
	w.at(1999*ms, Seen{Ahead: "a"}, Move{Sleep: 250 * ms})
	w.at(2000*ms, Seen{Ahead: "a"}, Move{})
	require.Equal(t, "a", w.Passed)
	w.at(2000*ms, Seen{Ahead: "b"}, Move{Sleep: 250 * ms})
	w.at(2250*ms, Seen{Ahead: "b"}, Move{})
	require.Equal(t, "b", w.Passed)
	w.at(2250*ms, Seen{}, Move{Take: true})
}

func TestPatienceCountsOnlyWhileTheLockIsFree(t *testing.T) {
	w := newWalk(t)
	w.at(0, Seen{Ahead: "a"}, Move{Sleep: 250 * ms})
	w.at(time.Second, Seen{Held: true}, Move{Sleep: time.Second})
	w.at(time.Hour, Seen{Ahead: "a"}, Move{Sleep: 250 * ms})
	require.Empty(t, w.Passed)
}

func TestPollersGetAPauseAfterAHoldThatSpannedAMark(t *testing.T) {
	mark := noon.Add(5 * time.Minute)
	pace := UsualPace()
	require.True(t, pace.OwesPause(mark.Add(-time.Second), mark.Add(time.Second)))
	require.False(t, pace.OwesPause(mark.Add(time.Second), mark.Add(299*time.Second)))
	require.False(t, Pace{}.OwesPause(noon, mark.Add(time.Hour)))

	w := newWalk(t)
	w.at(0, Seen{Pause: true}, Move{Sleep: 1200 * ms})
	w.at(1000*ms, Seen{}, Move{Sleep: 200 * ms})
	w.at(1200*ms, Seen{}, Move{Take: true})
}

func TestABlockedAttemptBacksOffAndExcusesThoseAhead(t *testing.T) {
	turn := WaitState{Pace: UsualPace(), Passed: "a"}
	for _, c := range [][2]time.Duration{{0, ms}, {ms, 2 * ms}, {3 * ms, 4 * ms}, {time.Hour, time.Second}} {
		var move Move
		turn, move = turn.Blocked(noon.Add(c[0]))
		require.Equal(t, Move{Sleep: c[1]}, move)
	}
	require.Empty(t, turn.Passed)
}

func TestWhenAHoldLooksHung(t *testing.T) {
	for longest, want := range map[time.Duration]time.Duration{0: 15 * time.Minute, time.Second: time.Minute, time.Hour: 3 * time.Hour} {
		require.Equal(t, want, UsualPace().HungAfter(longest))
	}
}
