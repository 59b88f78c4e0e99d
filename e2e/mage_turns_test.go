//go:build unix

package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

func TestMagesLockedCommandsWorkOneAtATimeByDefault(t *testing.T) {
	for name, start := range map[string]func(s sandbox) *exec.Cmd{
		"mg.Deps":           func(s sandbox) *exec.Cmd { return s.mage("matrix", "mg", "0") },
		"locked Deps":       func(s sandbox) *exec.Cmd { return s.mage("matrix", "locked Deps", "0") },
		"magehelpers.Run":   func(s sandbox) *exec.Cmd { return s.mage("matrix", "Run", "0") },
		"sharing":           func(s sandbox) *exec.Cmd { return sharing(s.mage("matrix", "mg", "0")) },
		"inside heavy-lock": func(s sandbox) *exec.Cmd { return s.wrapped("magefile", "matrix", "mg", "0") },
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t, "mage", "magefile")
			s.Write("work.sh", "job note:in; sleep 0.3; job note:out")
			p := s.Start(locktest.With(start(s), "WORK=sh work.sh")).Exits(0)
			require.Equal(t, strings.Repeat("in\nout\n", 3), s.Read("log"))
			require.Empty(t, p.Stderr.String())
			s.RequireClean()
		})
	}
}

func TestWhenMagesLockedCommandsAllStartAtOnce(t *testing.T) {
	matrix := []string{"magefile", "matrix", "mg", "0"}
	for name, start := range map[string]func(s sandbox) *exec.Cmd{
		"the variable is off": func(s sandbox) *exec.Cmd { return withSteps("off", s.mage(matrix[1:]...)) },
		"the setting is off":  func(s sandbox) *exec.Cmd { return s.named(s.wrapped(matrix...)) },
		"the outer flag is off": func(s sandbox) *exec.Cmd {
			return s.Command("heavy-lock", append([]string{"--steps=off", "--"}, matrix...)...)
		},
		"CI is set":            func(s sandbox) *exec.Cmd { return locktest.With(s.mage("matrix", "mg", "1"), "CI=true") },
		"they are nested runs": func(s sandbox) *exec.Cmd { return s.mage("sh", "Run", "make -j3") },
	} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t, "mage", "magefile", "make")
			s.Write(settingsFile, "steps = 'off'")
			s.writeMatrix(pieceOfWork, "")
			p := s.Start(start(s))
			s.requireTakeTurns(p, 3, 3)
			require.Empty(t, p.Stderr.String(), "none had to wait for an idle one")
		})
	}
}

func TestALockedServerBesideItsLockedTestsFinishes(t *testing.T) {
	s := parallel(t, "mage")
	said := s.Start(s.mage("serverAndTests")).Exits(0).Stderr.String()
	require.Regexp(t, `^heavy-lock: a locked command has been idle for 10s, so the next one starts beside it; .*Steps.*\n$`, said)
	s.RequireClean()
}

func TestABusyLockedCommandKeepsItsTurn(t *testing.T) {
	s := parallel(t, "mage", "perl")
	require.Empty(t, s.Start(s.mage("busyAndNext")).Exits(0).Stderr.String())
	require.Equal(t, "busy\nnext\n", s.Read("log"))
}

func TestAProgramThatWaitsForItselfIsToldTheFixAtOnce(t *testing.T) {
	for way, fix := range map[string]string{"Acquire": "heavylock.NewContext", "wrong context": "the context that heavylock.Do passes on", "child": "Hold.Env"} {
		t.Run(way, func(t *testing.T) {
			s := parallel(t, "mage")
			p := s.waiting(s.mage("waitsForItself", way))
			p.Stderr.Await("\nheavy-lock: ")
			require.Regexp(t, `^heavy-process lock: waiting .* \(\ds\)\nheavy-lock: .* own process.*`+fix+".*\n$", p.Stderr.String())
		})
	}
}
