package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heavylock/heavy-lock/internal/command/rule"
	"github.com/heavylock/heavy-lock/internal/command/shim"
	"github.com/heavylock/heavy-lock/internal/command/supervise"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/text"
)

// actAsShim runs the real program, under the lock if a rule matches. It does not return.
func actAsShim(s *shim.Shim, args []string) {
	path, err := s.Real(args)
	if err == nil {
		argv := append([]string{path}, args...)
		if s.Locks(args) {
			runLocked(invocation{caller: request.Shim, command: argv, typed: append([]string{s.Program}, args...)})
		}
		err = supervise.Become(argv)
	}
	say("cannot start `%s`: %v", s.Program, err)
	exit(exitCannotStart)
}

// refuseIfStrayShim exits if this program is a shim outside its folder. It is called
// for arguments that any program might get, so a renamed heavy-lock still does its work.
func refuseIfStrayShim() {
	if path := shim.Stray(); path != "" {
		say("%s is a shim without its rules, which stay in the folder that --shim wrote; "+
			"delete this copy, and put that folder on PATH or link to the shim in it", path)
		exit(exitCannotStart)
	}
}

// installShims does --shim.
func installShims(inv invocation) error {
	folder, err := filepath.Abs(inv.folder)
	if err != nil {
		return err
	}
	var old, rules []rule.Rule
	err = shim.Install(folder, func(present []rule.Rule) []rule.Rule {
		old = present
		rules = newRules(inv, old)
		return rules
	})
	if errors.Is(err, shim.ErrNoRules) {
		return errors.New("none of the usual heavy programs is installed; name yours, as in: --shim FOLDER 'go test'")
	}
	if err != nil {
		return fmt.Errorf("cannot write the shims: %w", err)
	}

	if removed := union(rules, old)[len(rules):]; len(removed) > 0 {
		printRules("These rules were removed; --add would have kept them:", removed)
	}
	printRules("These commands take the lock:", rules)
	if slices.ContainsFunc(rules, rule.Rule.HasSet) {
		fmt.Println("In these rules:\n  " + strings.Join(rule.Legend(), "\n  "))
	}
	_, err = fmt.Printf("Put the shims first on PATH:\n  %s\n", text.Escape(shim.PathLine(folder)))
	return err
}

// newRules returns what --shim makes of a folder's rules.
func newRules(inv invocation, old []rule.Rule) []rule.Rule {
	switch {
	case len(inv.rules) == 0:
		return union(old, shim.Usual())
	case inv.has("add"):
		return union(old, inv.rules)
	}
	return union(nil, inv.rules)
}

// union returns rules, followed by each of more that is not there yet.
func union(rules, more []rule.Rule) []rule.Rule {
	all := slices.Clone(rules)
	for _, r := range more {
		if !slices.ContainsFunc(all, func(other rule.Rule) bool { return slices.Equal(other, r) }) {
			all = append(all, r)
		}
	}
	return all
}

func printRules(heading string, rules []rule.Rule) {
	fmt.Println(heading)
	for _, program := range rule.Programs(rules) {
		line := rule.Fold(program, rules)
		if !shim.Installed(program) {
			line += " (not installed)"
		}
		fmt.Println("  " + line)
	}
}
