//go:build unix

package protocol

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

func TestTheStartTimeIsReadAgainAfterTheClockIsSet(t *testing.T) {
	now := time.Now()
	startTime := func(i Identity) string {
		text, err := i.StartTime()
		require.NoError(t, err)
		return text
	}
	require.Equal(t, locktest.Ps(t, "lstart", os.Getpid()), startTime(Identity{"before the clock was set", now, now.Round(0).Add(-83 * time.Second)}))
}
