package proc

import (
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

func TestAThreadIsNotAProcess(t *testing.T) {
	threads, err := os.ReadDir("/proc/self/task")
	require.NoError(t, err)
	require.Greater(t, len(threads), 1)
	eachSource(t, func(t *testing.T, src source) {
		for _, thread := range threads {
			if id, _ := strconv.Atoi(thread.Name()); id != os.Getpid() {
				_, err := src.startTime(id)
				require.ErrorIs(t, err, ErrGone)
			}
		}
	})
}

func TestLinuxNeedsPsOnlyForAZoneThatGoCannotLoad(t *testing.T) {
	setZone(t, "unset")
	want := locktest.Ps(t, "lstart", os.Getpid())
	t.Setenv("PATH", t.TempDir())
	got, err := StartTime(os.Getpid())
	require.NoError(t, err)
	require.Equal(t, want, got)

	setZone(t, "JST-9")
	_, err = StartTime(os.Getpid())
	require.ErrorContains(t, err, "TZ=JST-9 needs the real ps")
}
