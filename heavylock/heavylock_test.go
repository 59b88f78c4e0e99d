//go:build unix

package heavylock_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

var background = context.Background()

func openDescriptors(t *testing.T) int {
	folder, err := os.Open("/dev/fd")
	require.NoError(t, err)
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	require.NoError(t, err)
	return len(names)
}

func TestEveryEndingLeavesNothingBehind(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a finalizer would hide a leaked file
	failure := errors.New("failure")
	do := func(s rig.Sandbox, fn func() error) error {
		return heavylock.Do(background, s.Options(), func(context.Context) error {
			require.FileExists(s.T, s.Path)
			return fn()
		})
	}
	for name, ending := range map[string]func(*testing.T, rig.Sandbox){
		"success": func(t *testing.T, s rig.Sandbox) { require.NoError(t, do(s, func() error { return nil })) },
		"failure": func(t *testing.T, s rig.Sandbox) { require.Same(t, failure, do(s, func() error { return failure })) },
		"panic": func(t *testing.T, s rig.Sandbox) {
			require.PanicsWithValue(t, "boom", func() { _ = do(s, func() error { panic("boom") }) })
		},
		"Goexit": func(_ *testing.T, s rig.Sandbox) {
			done := make(chan struct{})
			go func() {
				defer close(done)
				_ = do(s, func() error { runtime.Goexit(); return nil })
			}()
			<-done
		},
		"reclaim": func(_ *testing.T, s rig.Sandbox) { s.DeadHolder(); s.Free() },
		"served wait": func(t *testing.T, s rig.Sandbox) {
			hold := s.Hold()
			w := s.Queue("waiter")
			require.NoError(t, hold.Release())
			w.Served()
			require.NoError(t, w.Stderr.Close())
		},
		"cancelled wait": func(t *testing.T, s rig.Sandbox) {
			hold := s.Hold()
			stderr := locktest.NewOutput(t)
			opts := s.Options()
			ended := make(chan error)
			opts.PollInterval = time.Hour
			opts.Stderr = stderr
			ctx, cancel := context.WithCancel(background)
			go func() { ended <- heavylock.Do(ctx, opts, nil) }()
			stderr.Await("waiting for")
			cancel()
			var lockErr *heavylock.Error
			require.ErrorAs(t, <-ended, &lockErr)
			require.ErrorIs(t, lockErr, context.Canceled)
			require.Equal(t, []string{"heavy.lock", "heavy.lock.gate"}, s.Files())
			require.NoError(t, errors.Join(hold.Release(), stderr.Close()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := rig.New(t)
			defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
			before := openDescriptors(t)
			ending(t, s)
			s.RequireClean()
			require.Equal(t, before, openDescriptors(t))
		})
	}
}

func TestCancellingEndsAWaitButNeverAHold(t *testing.T) {
	s := rig.Parallel(t)
	ctx, cancel := context.WithCancel(background)
	require.NoError(t, heavylock.Do(ctx, s.Options(), func(inner context.Context) error {
		cancel()
		require.Error(t, inner.Err())
		short, stop := context.WithTimeout(background, 30*time.Millisecond)
		defer stop()
		_, err := heavylock.Acquire(short, s.Options())
		require.ErrorIs(t, err, context.DeadlineExceeded)
		return nil
	}))
	_, err := heavylock.Acquire(ctx, s.Options())
	require.ErrorIs(t, err, context.Canceled, "a context that is done takes nothing")
	s.RequireClean()
}

func TestDoPrefersTheWorksErrorToTheReleases(t *testing.T) {
	for _, failure := range []error{nil, errors.New("work")} {
		s := rig.New(t)
		err := heavylock.Do(background, s.Options(), func(context.Context) error {
			require.NoError(t, errors.Join(os.Remove(s.Path), os.Mkdir(s.Path, 0o777)))
			return failure
		})
		var lockErr *heavylock.Error
		if failure != nil {
			require.Same(t, failure, err)
		} else {
			require.ErrorAs(t, err, &lockErr)
			require.Equal(t, "release", lockErr.Op)
		}
		require.NoFileExists(t, s.Path+".gate")
	}
}

func TestReleaseDeletesOnlyItsOwnRecordAndOnlyOnce(t *testing.T) {
	s := rig.Parallel(t)
	first := s.Hold()
	require.NoError(t, first.Release())
	second := s.Hold()
	require.NoError(t, first.Release())
	require.FileExists(t, s.Path)

	s.ForeignHolder("intruder", time.Now())
	require.NoError(t, second.Release())
	require.Equal(t, "intruder", s.Recorded().ID)
	require.NoError(t, new(heavylock.Hold).Release())
}

func TestGoroutinesThatShareNoHoldExcludeEachOther(t *testing.T) {
	s := rig.Parallel(t)
	s.Hold()
	require.Equal(t, os.Getpid(), s.Busy(background, s.Options()).PID)
}

func TestHoldsJoinAndTheLastReleaseFrees(t *testing.T) {
	for name, join := range map[string]func(rig.Sandbox, *heavylock.Hold) *heavylock.Hold{
		"context": func(s rig.Sandbox, outer *heavylock.Hold) *heavylock.Hold {
			return s.Acquire(heavylock.NewContext(background, outer), s.Options())
		},
		"variable": func(s rig.Sandbox, _ *heavylock.Hold) *heavylock.Hold {
			return s.Acquire(background, s.Options(rig.EnvID, s.Recorded().ID))
		},
		"context, with the path spelled another way": func(s rig.Sandbox, outer *heavylock.Hold) *heavylock.Hold {
			require.NoError(s.T, os.Symlink(s.Folder(), s.In("alias")))
			return s.Acquire(heavylock.NewContext(background, outer), heavylock.Options{Path: s.In("alias/heavy.lock")})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := rig.Parallel(t)
			outer := s.Hold()
			inner := join(s, outer)
			require.Equal(t, outer.Env(), inner.Env())
			require.NoError(t, outer.Release())
			require.NotNil(t, s.Busy(heavylock.NewContext(background, outer), s.Options()), "a released hold cannot be joined")
			require.NoError(t, inner.Release())
			s.RequireClean()
		})
	}
}

func TestAContextJoinsOnlyTheLockThatPathNames(t *testing.T) {
	a := rig.Parallel(t)
	b := rig.New(t)
	_, carries := heavylock.FromContext(background)
	require.False(t, carries)
	require.NoError(t, heavylock.Do(background, heavylock.Options{Path: a.Path}, func(ctx context.Context) error {
		holdA, _ := heavylock.FromContext(ctx)
		return heavylock.Do(ctx, heavylock.Options{Path: b.Path}, func(ctx context.Context) error {
			holdB, _ := heavylock.FromContext(ctx)
			require.Equal(t, []string{rig.EnvID + "=" + b.Recorded().ID, rig.EnvPath + "=" + b.Path}, holdB.Env())
			again, err := heavylock.TryAcquire(ctx, heavylock.Options{Path: a.Path})
			require.NoError(t, err)
			require.Equal(t, holdA.Env(), again.Env())
			return again.Release()
		})
	}))
	a.RequireClean()
	b.RequireClean()
}

func TestAChildJoinsThroughEnvAndDoesNotExtendTheHold(t *testing.T) {
	s := rig.Parallel(t)
	hold := s.Hold()
	s.WaiterProcess("waiter").Signal(9)
	child := s.Start(locktest.With(locktest.With(s.Role("hold", "child"), rig.EnvPath+"=", "HOME=/nowhere"), hold.Env()...))
	child.Stdout.Await("held")
	require.Equal(t, os.Getpid(), s.Recorded().PID)
	require.NoError(t, hold.Release())

	s.Hold()
	require.Empty(t, child.Finish().Stderr.String())
	require.FileExists(t, s.Path, "a joined run releases nothing")
}

func TestAnIDThatIsNotTheHoldersJoinsNothing(t *testing.T) {
	s := rig.Parallel(t)
	s.ForeignHolder("", time.Now())
	s.Busy(background, s.Options(rig.EnvID, ""))
	s.Busy(background, s.Options(rig.EnvID, "other"))

	elsewhere := rig.New(t)
	elsewhere.Hold()
	s.Busy(background, s.Options(rig.EnvID, elsewhere.Recorded().ID))
}

func TestCISkipsTheLock(t *testing.T) {
	s := rig.Parallel(t)
	s.Hold()
	for _, value := range []string{"true", "false", "0"} {
		hold, err := heavylock.TryAcquire(background, s.Options("CI", value, rig.EnvPath, ""))
		require.NoError(t, err)
		require.Empty(t, hold.Env())
		require.NoError(t, hold.Release())
	}
	s.Busy(background, s.Options("CI", ""))
}

func TestThePathComesFromOptionsThenTheVariableThenHome(t *testing.T) {
	s := rig.Parallel(t)
	option := s.In("a/b/option")
	variable := s.In("c/variable")
	home := s.In("home")
	for want, opts := range map[string]heavylock.Options{
		option:   {Path: option, Getenv: rig.Env(rig.EnvPath, variable, "HOME", home)},
		variable: {Getenv: rig.Env(rig.EnvPath, variable, "HOME", home)},
		filepath.Join(home, ".cache/heavy-process.lock"): {Getenv: rig.Env(rig.EnvPath, "", "HOME", home)},
	} {
		require.Contains(t, s.Acquire(background, opts).Env(), rig.EnvPath+"="+want)
		require.FileExists(t, want)
	}
}

func TestZeroOptionsUseTheProcess(t *testing.T) {
	s := rig.New(t)
	t.Setenv(rig.EnvPath, s.Path)
	s.Acquire(background, heavylock.Options{})
	require.Equal(t, strings.Join(os.Args, " "), s.Recorded().Command)
}

func TestARecordTooLargeToReadIsRefused(t *testing.T) {
	s := rig.Parallel(t)
	_, err := heavylock.Acquire(background, heavylock.Options{Path: s.Path, Command: strings.Repeat("x", safefile.MaxSize+1)})
	require.ErrorContains(t, err, "larger than 16 MiB")
	s.RequireClean()
}
