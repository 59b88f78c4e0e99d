// Package rule says which command lines are heavy. A rule, such as "npm run test*",
// is a program and the words that its arguments begin with. Shims lock what their
// rules match, and the settings file gives needs by rule.
package rule

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/heavylock/heavy-lock/internal/text"
)

// A Rule is a program's name, and then the words of its heavy arguments. In a word,
// * stands for any characters. A word in <> stands for one of the sets in usual.go.
type Rule []string

// Parse reads a rule such as "go test".
func Parse(typed string) (Rule, error) {
	rule := Rule(strings.Fields(typed))
	switch {
	case len(rule) == 0 || strings.ContainsFunc(strings.Join(rule, ""), text.Unsafe) || !utf8.ValidString(typed):
		return nil, fmt.Errorf("the rule %q is not a program and its words, such as 'go test'", typed)
	case strings.ContainsAny(rule[0], `/\:`) || strings.IndexAny(rule[0], ".-") == 0:
		return nil, fmt.Errorf("the rule %q must start with a program's bare name", typed)
	case SameProgram(rule[0], "heavy-lock"):
		return nil, fmt.Errorf("the rule %q would wrap heavy-lock in itself", typed)
	}
	return rule, nil
}

// ParseNew is [Parse] for a rule that a user gives now. It also refuses a * in the
// program's name, which could never match. A folder of shims may have such a rule.
func ParseNew(typed string) (Rule, error) {
	rule, err := Parse(typed)
	if err == nil && strings.Contains(rule.Program(), "*") {
		return nil, fmt.Errorf("the rule %q must name its program in full: a * goes only in the words after it", typed)
	}
	return rule, err
}

func (r Rule) String() string { return strings.Join(r, " ") }

// Program is the name of the rule's program.
func (r Rule) Program() string { return r[0] }

// Matches reports whether the rule covers a command line, whose program may be given
// by its path.
func (r Rule) Matches(argv []string) bool {
	if len(argv) == 0 || !SameProgram(ProgramOf(argv[0]), r.Program()) {
		return false
	}
	_, ok := r.find(argv[1:])
	return ok
}

// Locks reports whether the program's arguments match the rule, and do not ask for
// something light or endless: help, a version, or to watch or serve. interactive says
// that standard input is a terminal.
func (r Rule) Locks(args []string, interactive bool) bool {
	m, ok := r.find(args)
	return ok && !m.exempt(interactive)
}

// InstallsBesideItself reports whether a program looks itself up on PATH, and then writes files
// beside what it finds, or links to it. It would find its shim, so it never gets one.
func InstallsBesideItself(program string) bool {
	return slices.ContainsFunc([]string{"corepack", "mise", "rtx"}, func(name string) bool { return SameProgram(name, program) })
}
