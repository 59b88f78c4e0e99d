//go:build unix

package heavylock_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

func TestHistoryHasTheCodeOfEachEnding(t *testing.T) {
	s := rig.Parallel(t)
	opts := s.Options("HEAVY_LOCK_HISTORY", s.History())
	do := func(err error) {
		require.Equal(t, err, heavylock.Do(background, opts, func(ctx context.Context) error {
			_ = heavylock.Do(ctx, opts, func(context.Context) error { return io.EOF }) // joined, so not remembered
			return err
		}))
	}
	do(nil)
	do(io.EOF)
	do(fmt.Errorf("wrapped: %w", exec.Command("sh", "-c", "exit 7").Run()))
	require.Error(t, heavylock.Run(background, opts, exec.Command("sh", "-c", "kill -TERM $$")))
	require.Panics(t, func() { _ = heavylock.Do(background, opts, func(context.Context) error { panic("boom") }) })
	require.NoError(t, s.Acquire(background, opts).Release())
	byPath := opts
	byPath.Path = s.Path
	require.NoError(t, s.Acquire(background, byPath).Release())

	_, err := heavylock.History(background, byPath)
	require.ErrorContains(t, err, "Options.Path")
	entries, err := heavylock.History(background, opts)
	require.NoError(t, err)
	var codes []int
	for _, e := range entries {
		none := -1
		codes = append(codes, *cmp.Or(e.ExitCode, &none))
	}
	require.Equal(t, []int{0, 1, 7, 143, 1, -1}, codes)
}

func TestOptionsPathIgnoresTheSettingsFile(t *testing.T) {
	s := rig.Parallel(t)
	s.Write("config.toml", "not TOML")
	opts := s.Options("HEAVY_LOCK_CONFIG", s.In("config.toml"))
	_, err := heavylock.TryAcquire(background, opts)
	require.ErrorContains(t, err, s.In("config.toml"))
	opts.Path = s.Path
	s.Acquire(background, opts)
}
