//go:build linux || darwin

package holding_test

import (
	"context"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/lock/steps"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

// holdFor takes the lock for a shell script, which is soon idle if it is quiet.
func holdFor(s rig.Sandbox, script string, adjust ...rig.Adjust) (*rig.Wait, *locktest.Process) {
	holder := s.StartWait("watcher", append(adjust, func(r *rig.Run) {
		r.Pace.Idle = 60 * time.Millisecond
	})...)
	var p *locktest.Process
	_, err := holder.Hold().NewCommand().Watch(func() (proctree.Scope, error) {
		p = s.Start(s.Command("sh", "-c", script))
		return proctree.Scope{Root: p.PID}, nil
	})
	require.NoError(s.T, err)
	return holder, p
}

func saysIdle(s rig.Sandbox) bool {
	return strings.Contains(strings.Join(s.Status().Notes, "\n"), "has been idle")
}

func TestEveryoneIsToldOfAnIdleHolderUntilItWorksAgain(t *testing.T) {
	for name, adjust := range map[string]rig.Adjust{"alone": func(*rig.Run) {}, "sharing": rig.Shares} {
		t.Run(name, func(t *testing.T) {
			s := rig.Parallel(t)
			countSamples, awaitSamples := rig.Counter(t, "sampled")
			holder, command := holdFor(s, "read _; while :; do :; done", adjust, countSamples)
			locktest.Eventually(t, "the status says so", func() bool { return saysIdle(s) })
			const idle = `has been idle for \d+s; it may be a watcher, or be waiting for input or a daemon`
			waiter := requireToldWhenOthersWait(s, holder, awaitSamples, idle)
			waiter.Stderr.Await("has been idle")
			awaitSamples(2)
			require.Equal(t, 1, strings.Count(holder.Stderr.String(), "\n"))
			require.Equal(t, 1, strings.Count(waiter.Stderr.String(), "has been idle"))

			require.NoError(t, command.Stdin.Close())
			locktest.Eventually(t, "it is idle no more", func() bool { return !saysIdle(s) })
		})
	}
}

func TestACommandWithinItsUsualTimeIsNotIdle(t *testing.T) {
	s := rig.Parallel(t)
	countSamples, awaitSamples := rig.Counter(t, "sampled")
	holder, _ := holdFor(s, "exec cat", countSamples, func(r *rig.Run) {
		r.Settings.History = s.History()
		cwd, err := syscall.Getwd()
		require.NoError(t, err)
		require.NoError(t, history.Store(r.Settings.History).Add(history.Entry{Subject: history.Identify("watcher", cwd), Held: time.Hour}))
	})
	s.Queue("waiter")
	awaitSamples(8) // 20 ms apart at least, so it has been quiet for long enough
	require.False(t, saysIdle(s))
	require.Empty(t, holder.Stderr.String())
}

func givesWayAfter(d time.Duration) rig.Adjust { return func(r *rig.Run) { r.Settings.Idle = d } }

func TestWhoKeepsTheLockThoughIdleIsSet(t *testing.T) {
	const idle = 400 * time.Millisecond
	for name, c := range map[string]struct {
		script string
		adjust rig.Adjust
	}{
		"a busy command":             {"while :; do :; done", func(*rig.Run) {}},
		"one busy in short children": {"while :; do /bin/sh -c :; done", func(*rig.Run) {}},
		"a stopped one":              {"kill -STOP $$", func(*rig.Run) {}},
		"one with a stopped child":   {"sh -c 'kill -STOP $$'; :", func(*rig.Run) {}},
		"one with a need":            {"exec cat", func(r *rig.Run) { r.Memory = 1 << 20 }},
		"one that asked to be alone": {"exec cat", func(r *rig.Run) { r.WhyAlone = record.AloneByOption }},
		"one that cannot be seen":    {"", func(*rig.Run) {}},
	} {
		t.Run(name, func(t *testing.T) {
			s := rig.Parallel(t)
			countSamples, awaitSamples := rig.Counter(t, "sampled")
			holder, _ := holdFor(s, c.script, c.adjust, countSamples, givesWayAfter(idle))
			waiter := s.Queue("waiter")
			awaitSamples(int64(3 * idle / (10 * time.Millisecond))) // 10 ms apart at least
			require.False(t, waiter.Ended())
			require.NotContains(t, holder.Stderr.String(), "gives way")
		})
	}
}

func TestACommandGivesWayOnlyWhenWantedAndWhateverItsUsualTime(t *testing.T) {
	s := rig.Parallel(t)
	countSamples, awaitSamples := rig.Counter(t, "sampled")
	holder, command := holdFor(s, "exec cat", countSamples, givesWayAfter(100*time.Millisecond), func(r *rig.Run) {
		r.Settings.History = s.History()
		cwd, err := syscall.Getwd()
		require.NoError(t, err)
		require.NoError(t, history.Store(r.Settings.History).Add(history.Entry{Subject: history.Identify("watcher", cwd), Held: 3 * time.Hour}))
	})
	awaitSamples(10)
	require.Equal(t, "watcher", s.Status().Holder.Command)

	next := s.StartWait("next")
	next.Hold()
	holder.Stderr.Await("so it gives way: it runs on without the lock\n")
	command.Finish()
	holder.Served()
	require.Equal(t, "next", s.Status().Holder.Command, "its end releases nothing a second time")
	entries, err := history.Store(s.History()).Entries()
	require.NoError(t, err)
	require.Len(t, entries, 2)
	require.True(t, entries[1].GaveWay)
}

func TestStepsThatNeedEachOtherAreExplained(t *testing.T) {
	s := rig.Parallel(t)
	holder, _ := holdFor(s, "exec cat", func(r *rig.Run) { r.Settings.Steps = 1 })
	folder := steps.Of(s.Path, holder.Hold().Address().Run)
	working := folder.NewStep(steps.Chain("").NewChild())
	working.StartAtOnce(context.Background())
	waited := make(chan error)
	go func() {
		waiting := folder.NewStep(steps.Chain("").NewChild())
		err := waiting.Wait(context.Background(), time.Second)
		waiting.Done()
		waited <- err
	}()

	const notice = ", and 1 of its steps waits for a turn; steps that need each other, as in a pipeline, wait for ever: lock them as one command, or raise steps"
	holder.Stderr.Await(notice + "\n")
	locktest.Eventually(t, "the status says so", func() bool { return strings.Contains(strings.Join(s.Status().Notes, ""), notice) })
	working.Done()
	require.NoError(t, <-waited)
}

func TestAWaiterHearsAtOnceThatAMemberHasTurnedIdle(t *testing.T) {
	s := rig.Parallel(t)
	_, command := holdFor(s, "while :; do :; done & read _; kill $!; kill -STOP $$", rig.Shares)
	waiter := s.Queue("waiter", func(r *rig.Run) {
		r.Pace.Idle = 60 * time.Millisecond
		r.Pace.Remind = time.Hour
	})
	require.NoError(t, command.Stdin.Close())
	waiter.Stderr.Await("has been idle")
}

func TestOnlyASmallHungCommandThatStartsNothingIsStalled(t *testing.T) {
	const spin = "while :; do :; done"
	for name, c := range map[string]struct {
		script    string
		adjust    rig.Adjust
		isStalled bool
	}{
		"a hung test that spins":   {spin, func(*rig.Run) {}, true},
		"a build that starts more": {"(" + spin + ") & while :; do sleep 0.1; done", func(*rig.Run) {}, false},
		"a link, which is large":   {spin, func(r *rig.Run) { r.Settings.Budget = 1 << 10 }, false},
		"one that is not overdue":  {spin, func(r *rig.Run) { r.Pace.HungUnknown = time.Hour }, false},
		"one with a need":          {spin, func(r *rig.Run) { r.Memory = 1 << 20 }, false},
		"any, if idle is not set":  {spin, givesWayAfter(0), false},
	} {
		t.Run(name, func(t *testing.T) {
			s := rig.Parallel(t)
			countSamples, awaitSamples := rig.Counter(t, "sampled")
			holder, _ := holdFor(s, c.script, countSamples, givesWayAfter(400*time.Millisecond), func(r *rig.Run) {
				r.Pace.HungUnknown = 100 * time.Millisecond
				r.Pace.Stalled = time.Second
			}, c.adjust)
			waiter := s.Queue("waiter")
			if c.isStalled {
				waiter.Hold()
				holder.Stderr.Await("may be hung; others wait, so it gives way")
				return
			}
			for began := time.Now(); time.Since(began) < 2*time.Second; {
				awaitSamples(1)
			}
			require.False(t, waiter.Ended())
		})
	}
}
