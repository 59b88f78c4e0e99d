//go:build unix

package heavylock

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

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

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
	do := func(s sandbox, fn func() error) error {
		return Do(background, s.options(), func(context.Context) error {
			require.FileExists(s.T, s.Path)
			return fn()
		})
	}
	for name, ending := range map[string]func(*testing.T, sandbox){
		"success": func(t *testing.T, s sandbox) { require.NoError(t, do(s, func() error { return nil })) },
		"failure": func(t *testing.T, s sandbox) { require.Same(t, failure, do(s, func() error { return failure })) },
		"panic": func(t *testing.T, s sandbox) {
			require.PanicsWithValue(t, "boom", func() { _ = do(s, func() error { panic("boom") }) })
		},
		"Goexit": func(_ *testing.T, s sandbox) {
			done := make(chan struct{})
			go func() {
				defer close(done)
				_ = do(s, func() error { runtime.Goexit(); return nil })
			}()
			<-done
		},
		"reclaim": func(_ *testing.T, s sandbox) { s.deadHolder(); s.free() },
		"served wait": func(t *testing.T, s sandbox) {
			hold, w := s.hold(), s.queue("waiter")
			require.NoError(t, hold.Release())
			w.served()
			require.NoError(t, w.stderr.Close())
		},
		"cancelled wait": func(t *testing.T, s sandbox) {
			hold, w := s.hold(), s.queue("waiter", neverPolls)
			w.cancel()
			var lockErr *Error
			require.ErrorAs(t, w.result(), &lockErr)
			require.ErrorIs(t, lockErr, context.Canceled)
			require.Equal(t, []string{"heavy.lock", "heavy.lock.gate"}, s.Files())
			require.NoError(t, errors.Join(hold.Release(), w.stderr.Close()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := sandbox{locktest.New(t)}
			defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
			before := openDescriptors(t)
			ending(t, s)
			s.RequireClean()
			require.Equal(t, before, openDescriptors(t))
		})
	}
}

func TestCancellingEndsAWaitButNeverAHold(t *testing.T) {
	s := parallel(t)
	ctx, cancel := context.WithCancel(background)
	require.NoError(t, Do(ctx, s.options(), func(inner context.Context) error {
		cancel()
		require.Error(t, inner.Err())
		short, stop := context.WithTimeout(background, 30*time.Millisecond)
		defer stop()
		_, err := Acquire(short, s.options())
		require.ErrorIs(t, err, context.DeadlineExceeded)
		return nil
	}))
	_, err := Acquire(ctx, s.options())
	require.ErrorIs(t, err, context.Canceled, "a context that is done takes nothing")
	s.RequireClean()
}

func TestDoPrefersTheWorksErrorToTheReleases(t *testing.T) {
	for _, failure := range []error{nil, errors.New("work")} {
		s := sandbox{locktest.New(t)}
		err := Do(background, s.options(), func(context.Context) error {
			require.NoError(t, errors.Join(os.Remove(s.Path), os.Mkdir(s.Path, 0o777)))
			return failure
		})
		var lockErr *Error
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
	s := parallel(t)
	first := s.hold()
	require.NoError(t, first.Release())
	second := s.hold()
	require.NoError(t, first.Release())
	require.FileExists(t, s.Path)

	s.foreignHolder("intruder", time.Now())
	require.NoError(t, second.Release())
	require.Equal(t, "intruder", s.recorded().ID)
	require.NoError(t, new(Hold).Release())
}

func TestGoroutinesThatShareNoHoldExcludeEachOther(t *testing.T) {
	s := parallel(t)
	s.hold()
	require.Equal(t, os.Getpid(), s.busy(background, s.options()).PID)
}

func TestHoldsJoinAndTheLastReleaseFrees(t *testing.T) {
	for name, join := range map[string]func(sandbox, *Hold) *Hold{
		"context":  func(s sandbox, outer *Hold) *Hold { return s.acquire(NewContext(background, outer), s.options()) },
		"variable": func(s sandbox, _ *Hold) *Hold { return s.acquire(background, s.options(envID, s.recorded().ID)) },
		"context, with the path spelled another way": func(s sandbox, outer *Hold) *Hold {
			require.NoError(s.T, os.Symlink(s.Folder(), s.In("alias")))
			return s.acquire(NewContext(background, outer), Options{Path: s.In("alias/heavy.lock")})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
			outer := s.hold()
			inner := join(s, outer)
			require.Equal(t, outer.Env(), inner.Env())
			require.NoError(t, outer.Release())
			require.NotNil(t, s.busy(NewContext(background, outer), s.options()), "a released hold cannot be joined")
			require.NoError(t, inner.Release())
			s.RequireClean()
		})
	}
}

func TestAContextJoinsOnlyTheLockThatPathNames(t *testing.T) {
	a, b := parallel(t), sandbox{locktest.New(t)}
	_, carries := FromContext(background)
	require.False(t, carries)
	require.NoError(t, Do(background, Options{Path: a.Path}, func(ctx context.Context) error {
		holdA, _ := FromContext(ctx)
		return Do(ctx, Options{Path: b.Path}, func(ctx context.Context) error {
			holdB, _ := FromContext(ctx)
			require.Equal(t, []string{envID + "=" + b.recorded().ID, envPath + "=" + b.Path}, holdB.Env())
			again, err := TryAcquire(ctx, Options{Path: a.Path})
			require.NoError(t, err)
			require.Equal(t, holdA.Env(), again.Env())
			return again.Release()
		})
	}))
	a.RequireClean()
	b.RequireClean()
}

func TestAChildJoinsThroughEnvAndDoesNotExtendTheHold(t *testing.T) {
	s := parallel(t)
	hold := s.hold()
	s.waiterProcess("waiter").Signal(9)
	child := s.Start(locktest.With(locktest.With(s.role("hold", "child"), envPath+"=", "HOME=/nowhere"), hold.Env()...))
	child.Stdout.Await("held")
	require.Equal(t, os.Getpid(), s.recorded().PID)
	require.NoError(t, hold.Release())

	s.hold()
	require.Empty(t, child.Finish().Stderr.String())
	require.FileExists(t, s.Path, "a joined run releases nothing")
}

func TestAnIDThatIsNotTheHoldersJoinsNothing(t *testing.T) {
	s := parallel(t)
	s.foreignHolder("", time.Now())
	s.busy(background, s.options(envID, ""))
	s.busy(background, s.options(envID, "other"))

	elsewhere := sandbox{locktest.New(t)}
	elsewhere.hold()
	s.busy(background, s.options(envID, elsewhere.recorded().ID))
}

func TestCISkipsTheLock(t *testing.T) {
	s := parallel(t)
	s.hold()
	for _, value := range []string{"true", "false", "0"} {
		hold, err := TryAcquire(background, s.options(envCI, value, envPath, ""))
		require.NoError(t, err)
		require.Empty(t, hold.Env())
		require.NoError(t, hold.Release())
	}
	s.busy(background, s.options(envCI, ""))
}

func TestThePathComesFromOptionsThenTheVariableThenHome(t *testing.T) {
	s := parallel(t)
	option, variable, home := s.In("a/b/option"), s.In("c/variable"), s.In("home")
	for want, opts := range map[string]Options{
		option:   {Path: option, Getenv: env(envPath, variable, "HOME", home)},
		variable: {Getenv: env(envPath, variable, "HOME", home)},
		filepath.Join(home, ".cache/heavy-process.lock"): {Getenv: env(envPath, "", "HOME", home)},
	} {
		require.Contains(t, s.acquire(background, opts).Env(), envPath+"="+want)
		require.FileExists(t, want)
	}
}

func TestZeroOptionsUseTheProcess(t *testing.T) {
	s := sandbox{locktest.New(t)}
	t.Setenv(envPath, s.Path)
	s.acquire(background, Options{})
	require.Equal(t, strings.Join(os.Args, " "), s.recorded().Command)
	defaults := Options{}.withDefaults()
	require.Equal(t, time.Second, defaults.PollInterval)
	require.Same(t, os.Stderr, defaults.Stderr)
}

func TestARecordTooLargeToReadIsRefused(t *testing.T) {
	s := parallel(t)
	_, err := Acquire(background, Options{Path: s.Path, Command: strings.Repeat("x", maxRecord+1)})
	require.ErrorContains(t, err, "larger than 16 MiB")
	s.RequireClean()
}
