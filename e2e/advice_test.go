//go:build unix

package e2e

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// Each of these has the guard end a run, does what its line says, and requires success.
// "Run it again" is in guard_test.go, and the advice for a full machine in the folder machine.

// advised runs a command that the guard must end, and returns the part of its line
// that a pattern's group matches.
func (s sandbox) advised(cmd *exec.Cmd, pattern string) string {
	s.T.Helper()
	said := s.Start(cmd).Exits(137).Stderr.String()
	found := regexp.MustCompile(pattern).FindStringSubmatch(said)
	require.NotNil(s.T, found, "%s is not in: %s", pattern, said)
	return found[1]
}

// requireGreen runs a command whose last step is wait, until the holders use some MiB.
func (s sandbox) requireGreen(cmd *exec.Cmd, mebibytes int64) {
	s.T.Helper()
	p := s.Start(cmd)
	s.awaitUse(mebibytes)
	s.Write("go", "")
	p.Exits(0)
}

func TestAdviceOfALargerNeedWorks(t *testing.T) {
	t.Run("a flag", func(t *testing.T) {
		s := parallel(t)
		run := func(flags string) *exec.Cmd {
			return guarded(s.Command("heavy-lock", strings.Fields(flags+" -- job alloc:300 wait")...))
		}
		s.advised(run("--memory 260M"), `at least \d+ MiB and was allowed 260 MiB; (if)`)
		s.requireGreen(run(s.advised(run(""), `MiB, and the budget of 250 MiB was used up; if it needs that much, .* (--memory \d+M)\n`)), 300)
	})
	for _, form := range []string{"variable", "file"} {
		t.Run("a shim's "+form, func(t *testing.T) {
			s := parallel(t)
			s.Write(settingsFile, "")
			s.Run("heavy-lock", "--shim", "shims", "job")
			run := func() *exec.Cmd { return s.named(guarded(s.Command(s.In("shims/job"), "alloc:300", "wait"))) }
			size := s.advised(run(), `run it with HEAVY_LOCK_BUDGET=(\d+M), or give it that need under \[needs\]`)
			retry := run()
			if form == "file" {
				s.Write(settingsFile, "[needs]\njob = '"+size+"'")
			} else {
				locktest.With(retry, "HEAVY_LOCK_BUDGET="+size)
			}
			s.requireGreen(retry, 300)
		})
	}
	for target, call := range map[string]string{"mageNeeding": `magehelpers.Configure\(`, "libraryNeeding": ""} {
		t.Run(target, func(t *testing.T) {
			s := parallel(t, "mage")
			run := func(mebibytes string) *exec.Cmd { return guarded(s.mage(target, mebibytes, "alloc:300,wait")) }
			s.requireGreen(run(s.advised(run("0"), `with `+call+`heavylock.Options\{Memory: (\d+) << 20\}`)), 300)
		})
	}
}

func TestAdviceOfFewerWorkersWorksAndTheKillIsForgotten(t *testing.T) {
	s := parallel(t)
	run := func(workers string) *exec.Cmd {
		cmd := s.wrapped("sh", "-c", "for i in $(seq $WORKERS); do job alloc:70 wait & done; wait")
		return locktest.With(guarded(sharing(cmd)), "WORKERS="+workers)
	}
	s.requireGreen(run(s.advised(run("4"), `it had [34] large processes, so run it with fewer workers, such as (\d)\n`)), 70)
	require.Less(t, *s.summary()[0].NeedBytes, int64(250<<20))
}

func TestAdviceBesideOthersWhenTheNeedWouldNotGrowWorks(t *testing.T) {
	for name, c := range map[string]struct{ pattern, history string }{
		"raise the need":  {`was allowed 20 MiB, .* (--memory \d+M), or`, ""},
		"alone":           {`, or run it with (--alone)\n`, ""},
		"with no history": {`(--memory \d+M), or run it with --alone\n`, "off"},
		"a shim":          {`run it alone with (HEAVY_LOCK_SLOTS=1), or`, "off"},
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
			neighbour := s.Start(guarded(s.needing("60M", "job", "alloc:45", "wait:neighbour")))
			s.awaitUse(45)
			s.Run("heavy-lock", "--shim", "shims", "job")
			run := func(extra string) *exec.Cmd {
				if name == "a shim" {
					cmd := guarded(sharing(s.Command(s.In("shims/job"), "alloc:220", "wait")))
					return locktest.With(cmd, append(strings.Fields(extra), "HEAVY_LOCK_HISTORY=off")...)
				}
				cmd := guarded(sharing(s.Command("heavy-lock", strings.Fields(extra+" -- job alloc:220 wait")...)))
				if c.history != "" {
					locktest.With(cmd, "HEAVY_LOCK_HISTORY="+c.history)
				}
				return cmd
			}
			first := run("--memory 20M")
			if c.history != "" {
				first = run("")
			}
			retry := s.waiting(run(s.advised(first, c.pattern)))
			s.Write("neighbourgo", "")
			neighbour.Exits(0)
			s.awaitUse(220)
			s.Write("go", "")
			retry.Exits(0)
		})
	}
}
