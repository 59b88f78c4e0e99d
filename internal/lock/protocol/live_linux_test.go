package protocol_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

// macOS never runs ps, so only here can a start time be made unreadable.

// breakProbe makes every start time unreadable: this zone needs ps, which is gone.
func breakProbe(t *testing.T) {
	t.Setenv("TZ", "JST-9")
	t.Setenv("PATH", t.TempDir())
}

func TestAHolderThatCannotBeProbedIsLiveWhileItsPidExists(t *testing.T) {
	s := rig.New(t)
	p := s.ForeignHolder("hidden", time.Now())
	edit(s, s.Path, shiftStart(time.Second))
	require.Nil(t, s.Status().Holder)
	breakProbe(t)
	require.Equal(t, "hidden", s.Status().Holder.ID)
	p.Finish()
	require.Nil(t, s.Status().Holder)
}

func TestRule5StopsBeforeTakingTheLock(t *testing.T) {
	s := rig.New(t)
	breakProbe(t)
	_, err := heavylock.Acquire(background, s.Options())
	require.ErrorContains(t, err, "cannot read this process's start time")
	s.RequireClean()
}
