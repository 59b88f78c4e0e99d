package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/heavylock/heavy-lock/cmd/heavy-lock/internal/manual"
	"github.com/heavylock/heavy-lock/internal/command/rule"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/text"
)

// An invocation is a valid command line.
type invocation struct {
	mode  manual.Mode
	given map[string]bool // the names of the flags that were given

	caller  request.Caller
	command []string      // what follows --
	typed   []string      // the command as waiters and the history know it
	timeout time.Duration // of --timeout
	memory  int64         // of --memory
	steps   int           // of --steps
	since   time.Duration // of --since
	folder  string        // of --shim
	rules   []rule.Rule   // what follows --shim FOLDER
}

func (inv invocation) has(flag string) bool { return inv.given[flag] }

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
		return inv, fmt.Errorf("unexpected %q: the command goes after --", text.MaskArgs(words[:1]))
	}
	if err := inv.chooseMode(dashes >= 0); err != nil {
		return inv, err
	}
	if err := inv.checkCombination(); err != nil {
		return inv, err
	}
	if inv.mode == manual.Shim {
		err = inv.readRules(words)
	}
	return inv, err
}

// readFlags fills in inv.given and the flags' values, and returns the words that follow the flags.
func (inv *invocation) readFlags(args []string) ([]string, error) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	inv.given = map[string]bool{}
	var badValue error // the package flag would bury it in words of its own
	for _, f := range manual.Flags {
		switch {
		case f.Value != "":
			flags.Func(f.Name, "", func(typed string) error {
				inv.given[f.Name] = true
				if err := inv.setValue(f.Name, typed); err != nil {
					badValue = fmt.Errorf("--%s %w", f.Name, err)
				}
				return badValue
			})
		case f.Name != string(manual.Help): // which the package flag knows, with -h
			flags.BoolFunc(f.Name, "", func(typed string) (err error) {
				inv.given[f.Name], err = strconv.ParseBool(typed)
				return err
			})
		}
	}
	err := flags.Parse(args)
	return flags.Args(), cmp.Or(badValue, err)
}

// setValue reads the value of a flag that takes one.
func (inv *invocation) setValue(flag, typed string) (err error) {
	switch flag {
	case "memory":
		inv.memory, err = settings.Size(typed)
	case "steps":
		inv.steps, err = settings.Steps(typed)
	case "timeout":
		inv.timeout, err = settings.Duration(typed)
	case "since":
		inv.since, err = settings.Duration(typed)
	case "shim":
		inv.folder = typed
		if typed == "" || typed[0] == '-' || settings.Unexpanded(typed) != nil {
			err = fmt.Errorf("takes a folder, with any ~ or variable expanded, not %q", typed)
		}
	}
	return err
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

// readRules reads the words after the folder of --shim.
func (inv *invocation) readRules(words []string) error {
	for _, word := range words {
		if word == "--add" { // the package flag stops at the first rule
			inv.given["add"] = true
			continue
		}
		r, err := rule.ParseNew(word)
		if err != nil {
			return err
		}
		if rule.InstallsBesideItself(r.Program()) {
			return fmt.Errorf("%s cannot have a shim, since it would take that for itself, and replace other shims or link to it; write: heavy-lock -- %s", r.Program(), r)
		}
		inv.rules = append(inv.rules, r)
	}
	if inv.has("add") && len(inv.rules) == 0 {
		return errors.New("--add takes the rules to add, as in: --shim FOLDER --add 'make test'")
	}
	return nil
}
