// Package shim puts the lock in front of commands that nobody has wrapped. A shim is
// a copy of this program, under another program's name, in a folder that goes first
// on PATH. A file in that folder, the manifest, has the rules, and says where the user
// has installed the program.
//
// Each system supplies extension, fileMode, inodeAndOwner, PathLine and Quote.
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

// handOverFlag is the first argument with which a shim starts the installed program. The shim's
// path comes next, and then its arguments. The shims that users have stored rely on this form.
const handOverFlag = "--act-as-shim"

// A Shim is one copy of this program in a folder of shims.
type Shim struct {
	Program  string // the name of the program that it stands for
	manifest manifest
}

// Current returns the shim that this process was started as, with the arguments for its
// program, or nil if the process is heavy-lock itself. If the installed program has changed,
// that takes the process over, and Current does not return.
func Current() (s *Shim, args []string, err error) {
	args = os.Args[1:]
	if len(args) >= 2 && args[0] == handOverFlag {
		s, err = at(args[1])
		return s, args[2:], err
	}
	path, err := os.Executable()
	if err != nil || rule.SameProgram(rule.ProgramOf(path), ownName) {
		return nil, nil, nil //nolint:nilerr // with no path there is no folder of rules
	}
	s, err = at(path)
	if s == nil {
		return nil, nil, err
	}
	if installed := s.manifest.Source.upgrade(); installed != "" {
		// If that cannot start, as in the middle of an upgrade, this copy does the work.
		_ = supervise.Become(append([]string{installed, handOverFlag, path}, args...))
	}
	return s, args, nil
}

// at returns the shim at a path, or nil if that is any other file. An error means
// that its folder has a manifest that cannot be read.
func at(path string) (*Shim, error) {
	path = resolve(path)
	m, err := readManifest(filepath.Dir(path))
	program := m.programAt(path)
	if program == "" {
		return nil, err
	}
	return &Shim{Program: program, manifest: m}, nil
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
	return slices.ContainsFunc(s.manifest.rulesFor(s.Program), func(r rule.Rule) bool { return r.Locks(args, interactive) })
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
