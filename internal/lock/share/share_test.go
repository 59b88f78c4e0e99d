//go:build unix

package share_test

import (
	"context"
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

var background = context.Background()

// member returns a small run that has the lock.
func member(s rig.Sandbox, name string) *rig.Wait {
	w := s.StartWait(name, rig.Shares)
	w.Hold()
	return w
}

func TestAKillAtAnyStepLetsNobodyAloneIn(t *testing.T) {
	for _, step := range []string{"locked the share", "opened the keeper's pipe", "enrolled", "entered the share", "resigned"} {
		t.Run("a joiner, at "+step, func(t *testing.T) {
			s := rig.Parallel(t)
			first := member(s, "first")
			s.KilledAt(step, rig.ShareEnv...)
			second := member(s, "second")
			alone := s.Queue("alone", rig.NeverPolls)
			first.Served()
			s.Busy(background, s.Options())
			require.False(t, alone.Ended())
			second.Served()
			alone.Served()
			s.RequireClean()
		})
	}
	for _, step := range []string{"resigned", "redrafted"} {
		t.Run("the oldest member, at "+step, func(t *testing.T) {
			s := rig.Parallel(t)
			p := s.Start(locktest.With(s.Role("hold", "doomed"), append(rig.ShareEnv, "KILL_AT="+step)...))
			p.Stdout.Await("held")
			second := member(s, "second")
			alone := s.Queue("alone", rig.NeverPolls)
			_ = p.Stdin.Close()
			p.Exits(-int(syscall.SIGKILL))
			s.Busy(background, s.Options())
			require.False(t, alone.Ended())
			second.Served()
			alone.Served()
			s.RequireClean()
		})
	}
	for _, step := range []string{
		"locked the share", "enrolled", "started the keeper", "opened the gate", "entered the gate", "drafted", "judged stale",
		"renamed", "linked", "entered the share", "resigned", "unlinked",
	} {
		for name, next := range map[string]rig.Adjust{"alone": func(*rig.Run) {}, "sharing": rig.Shares} {
			t.Run("the only member, at "+step+", before one "+name, func(t *testing.T) {
				s := rig.Parallel(t)
				s.DeadHolder()
				s.KilledAt(step, rig.ShareEnv...)
				w := s.StartWait("next", next)
				w.Hold()
				require.Equal(t, "next", s.Busy(background, s.Options()).Command)
				w.Served()
				s.RequireClean()
			})
		}
	}
}

func TestAJoinerIsNotLeftAloneInADeadHold(t *testing.T) {
	s := rig.Parallel(t)
	p := s.Start(locktest.With(s.Role("hold", "doomed"), rig.ShareEnv...))
	p.Stdout.Await("held")
	dead := s.Recorded().ID
	pause, opened, resume := rig.PauseAt(t, "opened the keeper's pipe")
	joiner := s.StartWait("joiner", rig.Shares, pause)
	opened()
	p.Signal(syscall.SIGKILL)
	p.Wait()
	s.Busy(background, s.Options())
	resume()
	require.NotEqual(t, dead, joiner.Hold().ID())
	joiner.Served()
	s.RequireClean()
}

func TestTheRecordNamesOneKeeperAndTheOldestMember(t *testing.T) {
	s := rig.Parallel(t)
	first := member(s, "first")
	second := member(s, "second")
	hold := *s.Recorded()
	require.NotEqual(t, os.Getpid(), hold.PID)
	require.Equal(t, locktest.Ps(t, "lstart", hold.PID), hold.ProcessStartedAt)
	require.Equal(t, string(hold.Encode()), s.Read(s.Path))
	first.Served()
	hold.Command = "second"
	require.Equal(t, &hold, s.Recorded())
	second.Served()
	locktest.Eventually(t, "the keeper ends", func() bool { return locktest.Ps(t, "stat", hold.PID) == "" })
	s.RequireClean()
}

func TestAKilledKeeperOrADeletedRecordIsReplaced(t *testing.T) {
	s := rig.Parallel(t)
	first := member(s, "first")
	alone := s.Queue("alone")
	for _, harm := range []func(keeper int) error{
		func(keeper int) error { return syscall.Kill(keeper, syscall.SIGKILL) },
		func(int) error { return os.Remove(s.Path) },
	} {
		old := s.Recorded()
		require.NoError(t, harm(old.PID))
		locktest.Eventually(t, "there is another", func() bool { now := s.Recorded(); return now.Is(old.ID) && now.PID != old.PID })
		require.Equal(t, locktest.Ps(t, "lstart", s.Recorded().PID), s.Recorded().ProcessStartedAt)
	}
	require.False(t, alone.Ended())
	first.Served()
	alone.Served()
	s.RequireClean()
}

// With no poll, only a bell can start these.
func TestWhoeverChangesThePlanRingsAllWhoFit(t *testing.T) {
	for _, killed := range []bool{false, true} {
		s := rig.New(t)
		stays := member(s, "stays")
		big := s.Start(locktest.With(s.Role("hold", "big"), append(rig.ShareEnv, "HEAVY_LOCK_SLOTS=2")...))
		big.Stdout.Await("held")
		waiters := s.QueueMany(3, rig.Shares, rig.NeverPolls)
		last := s.Queue("no slot", rig.Shares, rig.NeverPolls)
		if killed {
			big.Signal(syscall.SIGKILL)
		} else {
			big.Finish()
		}
		for _, w := range waiters {
			w.Hold()
		}
		require.Equal(t, []string{"the first in line has no slot beside the 4 running"}, s.Status().Notes)
		stays.Served()
		for _, w := range append([]*rig.Wait{last}, waiters...) {
			w.Served()
		}
		s.RequireClean()
	}
}

func TestAMemberStoppedInTheMutexHoldsUpNoLeaver(t *testing.T) {
	s := rig.Parallel(t)
	first := member(s, "first")
	pause, locked, resume := rig.PauseAt(t, "locked the share")
	joiner := s.StartWait("joiner", rig.Shares, pause)
	locked()
	first.Served()
	s.StartWait("alone").Served()
	resume()
	joiner.Served()
	s.RequireClean()
}

func TestARunThatCannotShareRunsAlone(t *testing.T) {
	s := rig.Parallel(t)
	s.Write(s.Path+".share", "data")
	first := member(s, "first")
	first.Stderr.Await("heavy-lock: cannot share the lock, so running alone: ")
	second := s.Queue("second", rig.Shares)
	first.Served()
	second.Served()
	require.Equal(t, "data", s.Read(s.Path+".share"))
}

func TestCallsInOneProcessShareUnlessTheyAskNotTo(t *testing.T) {
	s := rig.Parallel(t)
	opts := s.Options("HEAVY_LOCK_SLOTS", "4", "HEAVY_LOCK_BUDGET", "1T")
	opts.Memory = 1 << 20
	first := s.Acquire(background, opts)
	second := s.Acquire(background, opts)
	require.Equal(t, first.Env()[:2], second.Env()[:2])
	alone := opts
	byPath := opts
	alone.Alone = true
	byPath.Path = s.Path
	s.Busy(background, alone)
	s.Busy(background, byPath)
	_, err := heavylock.Acquire(heavylock.NewContext(background, first), alone)
	require.ErrorContains(t, err, "Options.Alone cannot be honoured")
	require.NotContains(t, err.Error(), "--alone")

	require.NoError(t, first.Release())
	nested := s.Acquire(background, s.Options(rig.EnvID, s.Recorded().ID))
	require.NoError(t, errors.Join(second.Release(), nested.Release()))
	s.RequireClean()
}
