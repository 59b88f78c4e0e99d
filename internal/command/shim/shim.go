// Package shim puts the lock in front of commands that nobody has wrapped. A shim is
// a copy of this program, under another program's name, in a folder that goes first
// on PATH. A file in that folder, the manifest, has the rules.
//
// Each system supplies extension and PathLine.
package shim

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heavylock/heavy-lock/internal/command/rule"
	"github.com/heavylock/heavy-lock/internal/command/supervise"
)

const ownName = "heavy-lock"

// A Shim is one copy of this program in a folder of shims.
type Shim struct {
	Program string // the name of the program that it stands for
	rules   []rule.Rule
}

// Current returns the shim that this process was started as, or nil if it is
// heavy-lock itself.
func Current() (*Shim, error) {
	path, err := os.Executable()
	if err != nil || rule.SameProgram(rule.ProgramOf(path), ownName) {
		return nil, nil //nolint:nilerr // with no path there is no folder of rules
	}
	return at(path)
}

// at returns the shim at a path, or nil if that is any other file. An error means
// that its folder has a manifest that cannot be read.
func at(path string) (*Shim, error) {
	path = resolve(path)
	m, err := readManifest(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	rules := m.rulesFor(m.programAt(path))
	if len(rules) == 0 {
		return nil, nil
	}
	return &Shim{Program: rules[0].Program(), rules: rules}, nil
}

func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// Locks reports whether a rule says that these arguments are heavy.
func (s *Shim) Locks(args []string) bool {
	interactive := supervise.StdinIsTerminal()
	return slices.ContainsFunc(s.rules, func(r rule.Rule) bool { return r.Locks(args, interactive) })
}

// Stray returns the path of this program if it looks like a shim that was copied out
// of its folder, or else "". Such a copy is heavy-lock to the byte, and people do
// rename that. So it counts only under a name that is known to be another program's.
func Stray() string {
	path, err := os.Executable()
	name := rule.ProgramOf(path)
	if err != nil || strings.Contains(strings.ToLower(name), ownName) {
		return ""
	}
	if rule.IsUsualProgram(name) || Installed(name) {
		return path
	}
	return ""
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
