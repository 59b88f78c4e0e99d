//go:build unix

package acquire_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

func TestAFarPlaceGetsNoEstimate(t *testing.T) {
	s := rig.Parallel(t)
	require.NoError(t, history.Store(s.History()).Add(history.Entry{Subject: history.Identify("pnpm test", "/repo"), Held: time.Hour}))
	s.ForeignHolder("peer", time.Now())
	advice := func(history string) string {
		_, err := heavylock.TryAcquire(background, s.Options("HEAVY_LOCK_HISTORY", history))
		return err.Error()
	}
	require.NotContains(t, advice("off"), "in line")
	s.QueueMany(forecast.Reach, rig.NeverPolls)
	require.Regexp(t, "; 100 ahead in line$", advice("off"))
	require.Contains(t, advice(s.History()), "100 ahead in line; expected to start in")
	s.Queue("one more", rig.NeverPolls)
	require.Regexp(t, "; 101 ahead in line$", advice(s.History()))
}
