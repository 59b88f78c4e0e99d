package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heavylock/heavy-lock/cmd/heavy-lock/internal/setup"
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
	change, err := shim.Install(folder, func(old shim.Contents) shim.Contents {
		switch {
		case len(inv.rules) == 0:
			return old.WithUsual()
		case inv.has("add"):
			return old.With(inv.rules)
		}
		return shim.Contents{}.With(inv.rules)
	})
	if errors.Is(err, shim.ErrNoRules) {
		return errors.New("none of the usual heavy programs is installed; name yours, as in: --shim FOLDER 'go test'")
	}
	if err != nil {
		return fmt.Errorf("cannot write the shims: %w", err)
	}

	for _, remark := range change.Remarks() {
		fmt.Println(text.Escape(remark))
	}
	removed := slices.DeleteFunc(change.Before.AllRules(), func(r rule.Rule) bool {
		return change.After.Has(r) || rule.InstallsBesideItself(r.Program())
	})
	if len(removed) > 0 {
		printRules("These rules were removed; --add would have kept them:", removed)
	}
	rules := change.After.AllRules()
	printRules("These commands take the lock:", rules)
	if slices.ContainsFunc(rules, rule.Rule.HasSet) {
		fmt.Println("In these rules:\n  " + strings.Join(rule.Legend(), "\n  "))
	}
	_, err = fmt.Printf("Put the shims first on PATH:\n  %s\n", text.Escape(shim.PathLine(folder)))
	return err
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

// setUp does --setup.
func setUp(inv invocation) error {
	if inv.has("remove") {
		return setup.Remove(os.Stdout)
	}
	return setup.Run(os.Stdout)
}
