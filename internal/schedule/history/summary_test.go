package history

import (
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func held(key int64, from, to, waited int) Entry {
	return Entry{
		Subject:   Subject{Key: key},
		StartedAt: time.Unix(int64(from), 0),
		Held:      time.Duration(to-from) * time.Second,
		Waited:    time.Duration(waited) * time.Second,
	}
}

func TestWaitingIsChargedToThoseWhoHeld(t *testing.T) {
	// The last waits from 0 to 40: behind one hold, then two, then one, then none.
	entries := []Entry{held(1, 0, 20, 0), held(2, 10, 32, 0), held(3, 40, 50, 40)}
	require.Equal(t, []time.Duration{15 * time.Second, 17 * time.Second, 0}, waitingCaused(entries, nil))

	gaveUp := []Wait{{Began: time.Unix(30, 0), Lasted: 15 * time.Second}}
	require.Equal(t, []time.Duration{15 * time.Second, 19 * time.Second, 5 * time.Second}, waitingCaused(entries, gaveUp))
}

func TestAPeriodLimitsTheFiguresButNotTheNeed(t *testing.T) {
	old := held(1, 0, 10, 0)
	old.Peak = 400
	old.ExitCode = new(int)
	recent := held(1, 100, 110, 0)
	recent.Peak = 40
	summary := Summarise([]Entry{old, held(2, 20, 30, 0), recent}, []Wait{{Began: time.Unix(5, 0)}}, Present{}, time.Unix(50, 0), 1000)
	require.Zero(t, summary.GaveUp)
	require.Len(t, summary.Commands, 1)
	total := summary.Commands[0]
	require.Equal(t, []int64{1, 40, 500}, []int64{int64(total.Runs), total.Peak, total.Need})
}

func TestTheSummarysNeedIsWhatARunWouldBeAllowed(t *testing.T) {
	commands := []string{"go test ./...", "go test -race ./...", "go vet ./...", "make"}
	for i := range 5 {
		commands = append(commands, fmt.Sprint("go test -run ", i))
	}
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		var entries []Entry
		for range random.IntN(20) {
			code := random.IntN(2)
			entries = append(entries, Entry{
				Subject:     Identify(commands[random.IntN(len(commands))], "/no/such"),
				Peak:        1 + random.Int64N(300),
				ExitCode:    &code,
				OutOfMemory: random.IntN(30) == 0,
			})
		}
		for _, total := range Summarise(entries, nil, Present{}, time.Time{}, 1000).Commands {
			estimator := NewEstimator(total.Subject)
			for _, e := range entries {
				estimator.Add(e)
			}
			require.Equal(t, estimator.Need(1000), total.Need, "seed %d: %s", seed, total.Command)
		}
	}
}

func TestWaitsAreBoundedAndAreNoEntries(t *testing.T) {
	store := Store(t.TempDir())
	full := make([]byte, fileLimit)
	for round := range int64(3) {
		require.NoError(t, os.WriteFile(store.path(currentWaits), full, 0o600))
		require.NoError(t, store.AddWait(Wait{Began: time.UnixMilli(round), Lasted: time.Second}))
	}
	require.NoError(t, store.AddWait(Wait{Began: time.UnixMilli(3), Lasted: time.Minute}))
	require.Equal(t, []Wait{{Began: time.UnixMilli(2), Lasted: time.Second}, {Began: time.UnixMilli(3), Lasted: time.Minute}}, store.Waits())
	entries, err := store.Entries()
	require.NoError(t, err)
	require.Empty(t, entries)
}
