package holding_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

func TestAHolderThatLooksHungIsToldOnceWhenOthersWait(t *testing.T) {
	s := rig.Parallel(t)
	holder := s.StartWait("server", func(r *rig.Run) {
		r.Pace.Poll = time.Millisecond
		r.Pace.HungKnown = time.Millisecond
		r.Pace.HungUnknown = 2 * time.Millisecond
	})
	warnings := make(chan string, 2)
	holder.Hold().WarnIfHung(func(warning string) { warnings <- warning })
	require.Never(t, func() bool { return len(warnings) > 0 }, 50*time.Millisecond, 10*time.Millisecond)
	s.Queue("waiter")
	require.Regexp(t, `^others are waiting for the lock, and this command has no success on record and has run for \d+s; it may be hung$`, <-warnings)
	require.Never(t, func() bool { return len(warnings) > 0 }, 50*time.Millisecond, 10*time.Millisecond)
}
