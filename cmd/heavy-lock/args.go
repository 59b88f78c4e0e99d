package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/heavylock/heavy-lock/cmd/heavy-lock/internal/manual"
	"github.com/heavylock/heavy-lock/internal/command/rule"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/settings"
)

// An invocation is a valid command line.
type invocation struct {
	mode  manual.Mode
	given map[string]string // each flag that was given, with its value

	caller  request.Caller
	command []string      // what follows --
	typed   []string      // the command as waiters and the history know it
	timeout time.Duration // of --timeout
	memory  int64         // of --memory
	steps   int           // of --steps; 0 for off
	since   time.Duration // of --since
	rules   []rule.Rule   // what follows --shim FOLDER
}

func (inv invocation) has(flag string) bool {
	_, given := inv.given[flag]
	return given
}

// exclusiveFlags lists the groups of flags of which only one may be given.
var exclusiveFlags = [][]string{{"timeout", "no-wait"}, {"memory", "alone"}, {"json", "svg"}, {"summary", "svg"}}

// parse reads the arguments. Each of its errors is a usage error.
func parse(args []string) (invocation, error) {
	inv := invocation{mode: manual.Run, caller: request.CommandLine}
	dashes := slices.Index(args, "--")
	if dashes >= 0 {
		inv.command = args[dashes+1:]
		args = args[:dashes]
	}
	words, err := inv.readFlags(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return invocation{mode: manual.Help}, nil
	case err != nil:
		return inv, err
	case len(words) > 0 && !inv.has("shim"):
		return inv, fmt.Errorf("unexpected %q: the command goes after --", words[0])
	}
	if err := inv.chooseMode(dashes >= 0); err != nil {
		return inv, err
	}
	if err := inv.checkCombination(); err != nil {
		return inv, err
	}
	if inv.mode == manual.Shim {
		err = inv.readRules(words)
	} else {
		err = inv.readValues()
	}
	return inv, err
}

// readFlags fills in inv.given, and returns the words that follow the flags.
func (inv *invocation) readFlags(args []string) ([]string, error) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	for _, f := range manual.Flags {
		if f.Value != "" {
			flags.String(f.Name, "", "")
		} else if f.Name != string(manual.Help) { // which the package flag knows, with -h
			flags.Bool(f.Name, false, "")
		}
	}
	err := flags.Parse(args)
	inv.given = map[string]string{}
	flags.Visit(func(f *flag.Flag) {
		takesValue := f.DefValue == ""
		if takesValue || f.Value.String() == "true" { // --first=false is no --first
			inv.given[f.Name] = f.Value.String()
		}
	})
	return flags.Args(), err
}

// chooseMode sets the mode by the one flag that names it, if there is such a flag.
func (inv *invocation) chooseMode(hasDashes bool) error {
	for _, f := range manual.Flags {
		if !f.IsMode() || !inv.has(f.Name) {
			continue
		}
		if inv.mode != manual.Run || hasDashes {
			return fmt.Errorf("--%s goes without a command or another mode", f.Name)
		}
		inv.mode = manual.Mode(f.Name)
	}
	return nil
}

// checkCombination refuses flags that do not go with the mode, or with each other.
func (inv *invocation) checkCombination() error {
	for _, f := range manual.Flags {
		if !f.IsMode() && inv.has(f.Name) && !slices.Contains(f.With, inv.mode) {
			return fmt.Errorf("--%s goes with %s", f.Name, f.Modes())
		}
	}
	for _, group := range exclusiveFlags {
		given := slices.DeleteFunc(slices.Clone(group), func(name string) bool { return !inv.has(name) })
		if len(given) > 1 {
			return fmt.Errorf("give --%s or --%s, not both", given[0], given[1])
		}
	}
	if inv.mode == manual.Run && len(inv.command) == 0 {
		return errors.New("no command: put one after --")
	}
	return nil
}

// readRules checks the folder of --shim, and reads the words after it.
func (inv *invocation) readRules(words []string) error {
	folder := inv.given["shim"]
	if folder == "" || folder[0] == '-' || settings.Unexpanded(folder) != nil {
		return fmt.Errorf("--shim takes a folder, with any ~ or variable expanded, not %q", folder)
	}
	for _, word := range words {
		if word == "--add" { // the package flag stops at the first rule
			inv.given["add"] = "true"
			continue
		}
		r, err := rule.ParseNew(word)
		if err != nil {
			return err
		}
		inv.rules = append(inv.rules, r)
	}
	if inv.has("add") && len(inv.rules) == 0 {
		return errors.New("--add takes the rules to add, as in: --shim FOLDER --add 'make test'")
	}
	return nil
}

// readValues reads the flags that take a size, a number or a duration.
func (inv *invocation) readValues() (err error) {
	inv.memory, err = flagValue(inv, "memory", settings.Size)
	if err != nil {
		return err
	}
	inv.steps, err = flagValue(inv, "steps", settings.Steps)
	if err != nil {
		return err
	}
	inv.timeout, err = flagValue(inv, "timeout", settings.Duration)
	if err != nil {
		return err
	}
	inv.since, err = flagValue(inv, "since", settings.Duration)
	return err
}

// flagValue reads a flag's value, or returns 0 if the flag was not given.
func flagValue[T time.Duration | int64 | int](inv *invocation, name string, read func(string) (T, error)) (T, error) {
	if !inv.has(name) {
		return 0, nil
	}
	value, err := read(inv.given[name])
	if err != nil {
		return 0, fmt.Errorf("--%s %w", name, err)
	}
	return value, nil
}
