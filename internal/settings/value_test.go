package settings

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestSizes(t *testing.T) {
	for typed, want := range map[string]int64{"4G": 4 << 30, "4g": 4 << 30, "4GB": 4 << 30, "4GiB": 4 << 30, "8Gi": 8 << 30, "512Mi": 512 << 20, "1.5G": 3 << 29, "512M": 512 << 20} {
		got, err := Size(typed)
		require.NoError(t, err)
		require.Equal(t, want, got, typed)
	}
	for _, typed := range []string{"", "4", "4096b", "0G", "-1G", "G", "NaNG", "InfG", "1e30G", "4i", "4 gigs", "50%"} {
		_, err := Size(typed)
		require.ErrorContains(t, err, strconv.Quote(typed))
	}
}

func TestDurations(t *testing.T) {
	for typed, want := range map[string]time.Duration{"30": 30 * time.Second, "0": 0, ".5": time.Second / 2, "1h30m": 90 * time.Minute} {
		got, err := Duration(typed)
		require.NoError(t, err)
		require.Equal(t, want, got, typed)
	}
	for _, typed := range []string{"", ".", "-1", "1m30", "1.2.3", "soon"} {
		_, err := Duration(typed)
		require.ErrorContains(t, err, strconv.Quote(typed))
	}
}
