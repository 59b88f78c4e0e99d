package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/heavylock/heavy-lock/internal/command/shim"
	"github.com/heavylock/heavy-lock/internal/command/supervise"
	"github.com/heavylock/heavy-lock/internal/text"
)

// actAsShim runs the real program, under the lock if a rule matches.
func actAsShim(s *shim.Shim, args []string) {
	path, err := s.Real(args)
	argv := append([]string{path}, args...)
	switch {
	case err != nil:
	case s.Matches(args):
		runLocked(invocation{command: argv, typed: strings.Join(append([]string{s.Program}, args...), " ")})
	default:
		err = supervise.Become(argv)
	}
	say("cannot start `%s`: %v", s.Program, err)
	exit(exitCannotStart)
}

func installShims(inv invocation) error {
	folder, err := filepath.Abs(inv.given["shim"])
	if err != nil {
		return err
	}
	rules := inv.rules
	if rules == nil {
		rules = shim.Usual()
		if rules == nil {
			return errors.New("none of the usual heavy programs is installed; name yours, as in: --shim FOLDER 'go test'")
		}
	}
	if err := shim.Install(folder, rules); err != nil {
		return fmt.Errorf("cannot write the shims: %w", err)
	}
	fmt.Println("These commands take the lock:")
	for _, rule := range rules {
		fmt.Print("  ", rule)
		if !shim.Installed(rule[0]) {
			fmt.Print(" (not installed)")
		}
		fmt.Println()
	}
	_, err = fmt.Printf("Put the shims first on PATH:\n  %s\n", text.Escape(shim.PathLine(folder)))
	return err
}
