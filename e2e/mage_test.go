//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// newModule makes the working folder a module that imports ours, by the
// README's steps. Our go.sum spares it the network.
func (s sandbox) newModule(checkout string) {
	s.Write("go.mod", "module example.com/app\n\ngo 1.23.0\n")
	s.Write("go.sum", s.Read(filepath.Join(checkout, "go.sum")))
	s.Run("go", "mod", "edit", "-require="+module+"@v0.0.0", "-replace="+module+"="+checkout)
	s.Run("go", "mod", "tidy")
}

var magefile struct {
	sync.Mutex
	dir string
}

// mageDir returns a module with testdata/mage's magefile, compiled once.
func mageDir(t *testing.T) string {
	magefile.Lock()
	defer magefile.Unlock()
	if magefile.dir == "" {
		s := sandbox{locktest.New(t)}
		s.Write("magefile.go", s.Read(filepath.Join(locktest.Root(t), "testdata/mage/magefile.go")))
		s.newModule(locktest.Root(t))
		s.Start(s.mageIn(s.Dir, "-l")).Exits(0)
		magefile.dir = s.Dir
	}
	return magefile.dir
}

func (s sandbox) mageIn(dir string, args ...string) *exec.Cmd {
	return locktest.With(s.Command("mage", append([]string{"-d", dir, "-w", s.Dir}, args...)...),
		"MAGE_DIR="+dir, "MAGEFILE_CACHE="+filepath.Join(dir, ".cache"), "MAGEFILE_HASHFAST=1")
}

func (s sandbox) mage(args ...string) *exec.Cmd { return s.mageIn(mageDir(s.T), args...) }

var forms = []string{"RunLocked", "Hold", "Do", "Deps", "SerialDeps", "CtxDeps", "SerialCtxDeps"}

type outcome struct {
	code           int
	stdout, stderr string
}

// likeMage runs mage with its own functions and with ours, and requires one outcome.
func (s sandbox) likeMage(args ...string) outcome {
	run := func(env ...string) outcome {
		p := s.Start(locktest.With(s.mage(args...), append(env, "OUTER=outer", "PID=$$")...))
		return outcome{p.Wait(), p.Stdout.String(), p.Stderr.String()}
	}
	ours := run()
	require.Equal(s.T, run("BARE=1"), ours)
	s.RequireClean()
	return ours
}

func TestLockedShBehavesAsMagesOwn(t *testing.T) {
	for _, form := range []string{"Run", "RunV", "RunWith", "RunWithV", "Output", "OutputWith", "RunCmd", "OutCmd", "Exec"} {
		t.Run(form, func(t *testing.T) {
			s := parallel(t, "mage")
			const script = `echo '$OUTER $WITH'; echo problem >&2; exit 7`
			require.Equal(t, 7, s.likeMage("sh", form, script).code)
			require.Contains(t, s.likeMage("sh", form, "kill -TERM $PID").stderr, "failed to run")
			verbose := s.likeMage("-v", "sh", form, script)
			require.Contains(t, verbose.stderr, `exec: sh "-c" "echo 'outer `)
			s.Start(s.mage("sh", form, `grep -q "$HEAVY_PROCESS_LOCK_ID" $HEAVY_PROCESS_LOCK && printenv HEAVY_PROCESS_LOCK_ID`)).Exits(0)
		})
	}
}

func TestLockedDepsBehaveAsMagesOwn(t *testing.T) {
	s := parallel(t, "mage")
	require.Equal(t, "once\nmember\na 1\na 2\nb 1\n", s.likeMage("-v", "once").stdout)
	require.Equal(t, outcome{1, "", "Error: boom\n"}, s.likeMage("panics"))
	require.Equal(t, 7, s.likeMage("fails").code)
	require.Contains(t, s.likeMage("notAFunc").stderr, "non-function")
	s.Start(s.mage("failsInDo")).Exits(7)
}

func TestEveryMageFormHoldsTheLockAndShowsTheCommandLine(t *testing.T) {
	for _, form := range forms {
		t.Run(form, func(t *testing.T) {
			s := parallel(t, "mage")
			holder := s.holder()
			p := s.waiting(s.mage("form", form, "wait"))
			require.NoFileExists(t, s.In("pid"))
			holder.Finish()
			s.AwaitPID("pid")
			next := s.waiting(s.wrapped("true"))
			require.Contains(t, next.Stderr.String(), "running `mage form "+form+" wait` in "+s.Dir)
			s.Write("go", "")
			p.Exits(0)
			next.Exits(0)
			s.RequireClean()
		})
	}
}

func distinct(p *locktest.Process) (lines, ids int) {
	all := strings.Fields(p.Exits(0).Stdout.String())
	return len(all), len(slices.Compact(slices.Sorted(slices.Values(all))))
}

func TestAMageProcessHasOneHoldHoweverItNests(t *testing.T) {
	s := parallel(t, "mage")
	p := s.Start(s.mage("nest"))
	lines, ids := distinct(p)
	require.Equal(t, []int{5, 1}, []int{lines, ids})
	require.Empty(t, p.Stderr.String())

	_, ids = distinct(s.Start(s.mage("id", "nest")))
	require.Equal(t, 2, ids, "each target has a hold of its own")

	cmd := s.mage("id", "nest", "id")
	outer := s.wrapped(cmd.Args...)
	outer.Env = cmd.Env
	lines, ids = distinct(s.Start(outer))
	require.Equal(t, []int{7, 1}, []int{lines, ids}, "unless heavy-lock wraps them")
	s.RequireClean()
}

func TestCtrlCEndsAMageWaitForGood(t *testing.T) {
	targets := [][]string{{"retries"}}
	for _, form := range forms {
		targets = append(targets, []string{"form", form, "note:ran"})
	}
	for _, target := range targets {
		t.Run(strings.Join(target, " "), func(t *testing.T) {
			s := parallel(t, "mage")
			holder := s.holder()
			p := s.waiting(s.mage(target...))
			p.SignalGroup(syscall.SIGINT)
			require.Regexp(t, "Error: heavy-lock: .*waiting for the lock", p.Exits(1).Stderr.String())
			holder.Finish()
			require.Empty(t, s.Read("log"))
			s.RequireClean()
		})
	}
}

func TestMagesTimeoutEndsAWait(t *testing.T) {
	for _, form := range []string{"Do", "CtxDeps", "SerialCtxDeps"} {
		t.Run(form, func(t *testing.T) {
			s := parallel(t, "mage")
			holder := s.holder()
			require.Contains(t, s.Start(s.mage("-t", "200ms", "form", form, "note:ran")).Exits(1).Stderr.String(), "deadline exceeded")
			holder.Finish()
			require.Empty(t, s.Read("log"))
			s.RequireClean()
		})
	}
}

func TestParallelDependenciesShareOneWaitAndThenRunTogether(t *testing.T) {
	s := parallel(t, "mage")
	holder := s.holder()
	p := s.waiting(s.mage("parallel"))
	holder.Finish()
	s.AwaitPID("apid")
	s.AwaitPID("bpid")
	s.Write("ago", "")
	s.awaitEnd(s.AwaitPID("apid"))
	s.requireHeld()
	s.Write("bgo", "")
	require.Equal(t, 1, strings.Count(p.Exits(0).Stderr.String(), "waiting for"))
	s.RequireClean()
}

func TestOneDependencyGivesUpWhileAnotherWaitsOn(t *testing.T) {
	s := parallel(t, "mage")
	holder := s.holder()
	p := s.waiting(s.mage("impatient"))
	s.awaitLog("deadline exceeded")
	holder.Finish()
	p.Exits(0)
	require.Equal(t, "heavy-lock: stopped waiting for the lock: context deadline exceeded\npatient\n", s.Read("log"))
}

func TestALockFailureIsAnOrdinaryMageError(t *testing.T) {
	s := parallel(t, "mage")
	require.NoError(t, os.Mkdir(s.Path, 0o777))
	for _, form := range forms {
		p := s.Start(s.mage("form", form, "note:ran")).Exits(1)
		require.Regexp(t, `^Error: heavy-lock: cannot take the lock .* is a folder; .*HEAVY_PROCESS_LOCK.*\n$`, p.Stderr.String())
	}
	require.Empty(t, s.Read("log"))
	s.Start(locktest.With(s.mage("form", "Do", "note:ran"), "CI=true")).Exits(0)
}

// The rest are the limits that docs/mage.md states.

func TestWhatAnAbruptEndOfMageLeaves(t *testing.T) {
	t.Run("os.Exit leaves a stale record", func(t *testing.T) {
		s := parallel(t, "mage")
		s.Start(s.mage("exit")).Exits(3)
		require.FileExists(t, s.Path)
		s.Run("heavy-lock", "--no-wait", "--", "true")
		s.RequireClean()
	})
	t.Run("mage -t ends the command", func(t *testing.T) {
		s := parallel(t, "mage")
		s.Start(s.mage("-t", "3s", "form", "RunLocked", "wait")).Exits(1)
		s.Run("heavy-lock", "--", "true")
		s.awaitEnd(s.AwaitPID("pid"))
	})
	t.Run("SIGTERM to mage alone leaves the build holding", func(t *testing.T) {
		s := parallel(t, "mage")
		p := s.Start(s.mage("form", "RunLocked", "wait"))
		s.AwaitPID("pid")
		p.Signal(syscall.SIGTERM)
		p.Wait()
		s.requireHeld()
		s.Write("go", "")
		s.Run("heavy-lock", "--", "true")
	})
}

func TestAChildStartedBeforeTheHoldCannotJoinIt(t *testing.T) {
	s := parallel(t, "mage")
	p := s.Start(s.mage("early"))
	s.AwaitPID("apid")
	s.Write("bgo", "")
	s.AwaitPID("cpid")
	s.Write("ago", "")
	p.Stderr.Await("the lock is held by")
	s.Write("cgo", "")
	p.Exits(75)
}

func TestALightSiblingsChildCanOutliveTheHoldItJoined(t *testing.T) {
	s := parallel(t, "mage")
	p := s.Start(s.mage("sibling"))
	s.AwaitPID("apid")
	s.Write("bgo", "")
	child := s.AwaitPID("cpid")
	s.Write("ago", "")
	s.Run("heavy-lock", "--", "true")
	require.False(t, locktest.Ended(t, child))
	s.Write("cgo", "")
	p.Exits(0)
}
