// Package shim puts the lock in front of commands that nobody has wrapped. A
// shim is a copy of this program, under a program's name, in a folder that goes
// first on PATH. A file in that folder has the rules.
package shim

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/heavylock/heavy-lock/internal/text"
)

// A Rule is a program, and the words that its heavy arguments begin with.
type Rule []string

// usual is the rules that a user gets by naming none.
var usual = []string{
	"go build", "go test", "go vet", "golangci-lint run",
	"cargo build", "cargo check", "cargo clippy", "cargo test",
	"npm test", "npm run test", "npm run build", "pnpm test", "pnpm build", "pnpm run test", "pnpm run build",
	"yarn test", "yarn build", "tsc", "pytest",
}

// ParseRule reads a rule such as "go test".
func ParseRule(typed string) (Rule, error) {
	rule := Rule(strings.Fields(typed))
	switch {
	case len(rule) == 0 || strings.ContainsFunc(strings.Join(rule, ""), text.Unsafe) || !utf8.ValidString(typed):
		return nil, fmt.Errorf("the rule %q is not a program and its words, such as 'go test'", typed)
	case strings.ContainsAny(rule[0], `/\:`) || strings.IndexAny(rule[0], ".-") == 0:
		return nil, fmt.Errorf("the rule %q must start with a program's bare name", typed)
	case sameName(rule[0], self):
		return nil, fmt.Errorf("the rule %q would wrap heavy-lock in itself", typed)
	}
	return rule, nil
}

func (r Rule) String() string { return strings.Join(r, " ") }

// begins reports whether args begin with words, once flags are passed over.
// Only the program knows which flags take a value, so both readings are tried.
func begins(args, words []string) bool {
	for afterFlag := false; len(words) > 0; args = args[1:] {
		switch {
		case len(args) == 0:
			return false
		case args[0] == words[0] && begins(args[1:], words[1:]):
			return true
		case args[0] == "--":
			return false
		case strings.IndexAny(args[0], "-+") == 0: // +nightly, to cargo
			afterFlag = args[0][0] == '-' && !strings.Contains(args[0], "=")
		case afterFlag:
			afterFlag = false
		default:
			return false
		}
	}
	return true
}
