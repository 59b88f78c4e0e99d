package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/cmd/heavy-lock/internal/manual"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/shim"
)

// A request is a valid command line.
type request struct {
	mode    manual.Mode
	given   map[string]string // each flag's value, by name
	command []string
	typed   string // what the command is known by
	rules   []shim.Rule

	timeout, since time.Duration
	memory         int64
}

func (r request) has(flag string) bool {
	_, given := r.given[flag]
	return given
}

// exclusive lists the flags of which only one may be given.
var exclusive = [][]string{{"timeout", "no-wait"}, {"memory", "alone"}, {"json", "summary", "svg"}}

func parse(args []string) (request, error) {
	req := request{mode: manual.Run}
	dashes := slices.Index(args, "--")
	if dashes >= 0 {
		args, req.command = args[:dashes], args[dashes+1:]
		req.typed = strings.Join(req.command, " ")
	}
	words, err := req.readFlags(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		return request{mode: manual.Help}, nil
	case err != nil:
		return req, err
	case len(words) > 0 && !req.has("shim"):
		return req, fmt.Errorf("unexpected %q: the command goes after --", words[0])
	}
	if err := req.chooseMode(dashes >= 0); err != nil {
		return req, err
	}
	err = cmp.Or(req.readRules(words), value(req, "memory", settings.Size, &req.memory),
		value(req, "timeout", settings.Duration, &req.timeout), value(req, "since", settings.Duration, &req.since))
	return req, err
}

func (r *request) readRules(words []string) error {
	if folder := r.given["shim"]; r.has("shim") && (folder == "" || folder[0] == '-' || settings.Unexpanded(folder) != nil) {
		return fmt.Errorf("--shim takes a folder, with any ~ or variable expanded, not %q", folder)
	}
	for _, word := range words {
		rule, err := shim.ParseRule(word)
		if err != nil {
			return err
		}
		r.rules = append(r.rules, rule)
	}
	return nil
}

// readFlags returns the words that follow the flags.
func (r *request) readFlags(args []string) ([]string, error) {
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
	r.given = map[string]string{}
	flags.Visit(func(f *flag.Flag) {
		if f.DefValue == "" || f.Value.String() == "true" {
			r.given[f.Name] = f.Value.String()
		}
	})
	return flags.Args(), err
}

func (r *request) chooseMode(dashes bool) error {
	for _, f := range manual.Flags {
		if f.With != nil || !r.has(f.Name) {
			continue
		}
		if r.mode != manual.Run || dashes {
			return fmt.Errorf("--%s goes without a command or another mode", f.Name)
		}
		r.mode = manual.Mode(f.Name)
	}
	for _, f := range manual.Flags {
		if f.With != nil && r.has(f.Name) && !slices.Contains(f.With, r.mode) {
			return fmt.Errorf("--%s goes with %s", f.Name, f.Modes())
		}
	}
	for _, group := range exclusive {
		if given := slices.DeleteFunc(slices.Clone(group), func(name string) bool { return !r.has(name) }); len(given) > 1 {
			return fmt.Errorf("give --%s or --%s, not both", given[0], given[1])
		}
	}
	if r.mode == manual.Run && len(r.command) == 0 {
		return errors.New("no command: put one after --")
	}
	return nil
}

// value reads a flag's value, if it was given.
func value[T time.Duration | int64](r request, name string, read func(string) (T, error), into *T) (err error) {
	if !r.has(name) {
		return nil
	}
	if *into, err = read(r.given[name]); err != nil {
		return fmt.Errorf("--%s %w", name, err)
	}
	return nil
}

func (r request) givingUp() string {
	if r.timeout == 0 {
		return "not waiting"
	}
	return "gave up after " + r.timeout.String()
}
