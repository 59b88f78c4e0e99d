package forecast

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/history"
	"github.com/heavylock/heavy-lock/internal/line"
	"github.com/heavylock/heavy-lock/internal/plan"
	"github.com/heavylock/heavy-lock/internal/record"
)

func TestAFarPlaceGetsNoEstimate(t *testing.T) {
	store := history.Store(t.TempDir())
	holder := &record.Holder{Command: "build", StartedAt: time.Now()}
	require.NoError(t, store.Add(history.Entry{Subject: history.Identify("build", ""), Held: time.Hour}))
	advise := func(ahead int, store history.Store) string {
		return Advise("", holder, slices.Values(slices.Repeat([]line.Place{{ID: "waiter"}}, ahead)), record.Waiter{}, store, plan.UsualPace())
	}
	require.Contains(t, advise(reach, store), "100 ahead in line; expected to start in")
	require.Equal(t, "101 ahead in line", advise(reach+1, store))
	require.Equal(t, "3 ahead in line", advise(3, ""))
	require.Empty(t, advise(0, ""))
}
