package shim

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heavylock/heavy-lock/internal/command/supervise"
)

// envPassed is how a shim knows that a version manager has handed its command
// straight back, having found us on PATH and taken us for the system's program.
const envPassed = "HEAVY_LOCK_SHIM_PASSED"

// A Shim is this process, when it was started as one.
type Shim struct {
	Program string
	rules   []Rule
}

// Current returns nil if this process is heavy-lock itself.
func Current() (*Shim, error) {
	path, err := os.Executable()
	if err != nil || sameName(programOf(path), self) {
		return nil, nil //nolint:nilerr // with no path there is no folder of rules
	}
	return at(path)
}

func at(path string) (*Shim, error) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	m, err := readManifest(filepath.Dir(path))
	if rules := m.rulesFor(programOf(path)); len(rules) > 0 {
		return &Shim{rules[0][0], rules}, nil
	}
	return nil, err
}

func programOf(path string) string {
	name := filepath.Base(path)
	if sameName(filepath.Ext(name), extension) {
		return name[:len(name)-len(extension)]
	}
	return name
}

// Matches reports whether a rule says that these arguments are heavy.
func (s *Shim) Matches(args []string) bool {
	return slices.ContainsFunc(s.rules, func(r Rule) bool { return begins(args, r[1:]) })
}

// Installed reports whether PATH has a real program of that name.
func Installed(program string) bool {
	_, err := firstReal(program, nil)
	return err == nil
}

func firstReal(program string, passed []string) (string, error) {
	for path, err := range supervise.Candidates(program) {
		if err != nil || slices.Contains(passed, path) {
			continue
		}
		if shim, err := at(path); shim == nil && err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("PATH has no %s other than a shim", program)
}

// Real returns the program to run with args. For a version manager's own shim,
// it also sets a variable for that one's sake.
func (s *Shim) Real(args []string) (string, error) {
	// The manager comes back in the process that we exec, or in the one we start.
	owner := os.Getpid()
	if s.Matches(args) {
		owner = os.Getppid()
	}
	call := digest([]byte(strings.Join(append([]string{s.Program}, args...), "\x00")))[:16]
	passed := filepath.SplitList(os.Getenv(envPassed))
	if len(passed) == 0 || passed[0] != fmt.Sprint(owner, "-", call) {
		passed = []string{""}
	}
	path, err := firstReal(s.Program, passed)
	if filepath.Base(filepath.Dir(path)) == "shims" { // asdf, mise, pyenv and their kind
		passed[0] = fmt.Sprint(os.Getpid(), "-", call)
		_ = os.Setenv(envPassed, strings.Join(append(passed, path), string(filepath.ListSeparator)))
	}
	return path, err
}
