// Package manual is the one table of the command's flags, and what is made from
// it: the help, the man page and the completions.
package manual

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/heavylock/heavy-lock/internal/settings"
)

// A Mode is one of the things that the command does, named by its flag.
type Mode string

// The modes. Run has no flag: it is chosen by a command after "--".
const (
	Run      Mode = "--"
	Status   Mode = "status"
	History  Mode = "history"
	Doctor   Mode = "doctor"
	Setup    Mode = "setup"
	Shim     Mode = "shim"
	Taskfile Mode = "print-taskfile"
	Version  Mode = "version"
	Help     Mode = "help"
)

// A Flag either chooses a mode, or is an option of some modes.
type Flag struct {
	Name    string
	Value   string // what it takes, if anything
	With    []Mode // the modes of which it is an option
	Summary string
}

// IsMode reports whether the flag chooses a mode.
func (f Flag) IsMode() bool { return f.With == nil }

// Modes names the modes that an option goes with.
func (f Flag) Modes() string {
	var names []string
	for _, mode := range f.With {
		if mode == Run {
			return "a command"
		}
		names = append(names, "--"+string(mode))
	}
	return strings.Join(names, " or ")
}

// Flags lists them in the order of the help.
var Flags = []Flag{
	{Name: "timeout", Value: "DURATION", With: []Mode{Run}, Summary: "give up after waiting this long, such as 30 (seconds) or 10m"},
	{Name: "no-wait", With: []Mode{Run}, Summary: "give up unless the lock is free now"},
	{Name: "first", With: []Mode{Run}, Summary: "go ahead of the other waiters"},
	{Name: "memory", Value: "SIZE", With: []Mode{Run}, Summary: "when sharing, what COMMAND needs, such as 512M or 4G"},
	{Name: "alone", With: []Mode{Run}, Summary: "when sharing, let nothing run beside COMMAND"},
	{Name: "steps", Value: "N", With: []Mode{Run}, Summary: "let at most N locked commands inside COMMAND work at once, or off"},
	{Name: "status", Summary: "show the holder, the line and the estimates"},
	{Name: "history", Summary: "show the holds that have ended"},
	{Name: "since", Value: "DURATION", With: []Mode{History}, Summary: "only the holds of that long ago and later, such as 8h"},
	{Name: "json", With: []Mode{Status, History}, Summary: "print JSON"},
	{Name: "summary", With: []Mode{History}, Summary: "print what each command costs"},
	{Name: "svg", With: []Mode{History}, Summary: "draw a timeline"},
	{Name: "doctor", Summary: "show the settings in force, and check the set-up"},
	{Name: "setup", Summary: "make the heavy commands of your shell and your agents take the lock"},
	{Name: "remove", With: []Mode{Setup}, Summary: "undo the set-up, but keep the settings and the history"},
	{Name: "shim", Value: "FOLDER", Summary: "write shims that lock each RULE, such as 'go test'; with none, add the usual rules"},
	{Name: "add", With: []Mode{Shim}, Summary: "keep the folder's rules, and add each RULE"},
	{Name: "print-taskfile", Summary: "print the Taskfile to include from your own"},
	{Name: "version", Summary: "print the version"},
	{Name: "help", Summary: "print the usage"},
}

// An item is a term and its meaning.
type item struct{ term, meaning string }

var synopsis = []string{
	"[--first] [--memory SIZE | --alone] [--steps N] [--timeout DURATION | --no-wait] -- COMMAND [ARG...]",
	"--status [--json]",
	"--history [--since DURATION] [[--summary] [--json] | --svg]",
	"--setup [--remove]",
	"--shim FOLDER [--add] [RULE...]",
	"--doctor | --print-taskfile | --version | --help",
}

const description = "Runs COMMAND when no other heavy command on this machine is running."

func variables() []item {
	items := []item{
		{"HEAVY_PROCESS_LOCK", "the lock file; default ~/.cache/heavy-process.lock"},
		{"HEAVY_PROCESS_LOCK_ID", "set for COMMAND, so that a nested run starts at once"},
		{"HEAVY_LOCK_CONFIG", "the settings file; default ~/.config/heavy-lock/config.toml"},
	}
	for _, setting := range settings.All {
		items = append(items, item{setting.Variable, setting.Summary})
	}
	return append(items, item{"HEAVY_LOCK_FIRST", "any value is --first"}, item{"CI", "any value skips the lock, except in a shim"})
}

func fileKeys() (items []item) {
	for _, setting := range settings.All {
		items = append(items, item{setting.Key, "as " + setting.Variable + ", which wins over the file"})
	}
	return append(items, item{"[needs]", `a size or "alone" for each RULE, as in "docker build" = "6G"`})
}

var exitCodes = []item{
	{"COMMAND's own", "it ran"},
	{"128 + N", "signal N ended COMMAND or the wait"},
	{"137", "also: the guard ended COMMAND"},
	{"127", "COMMAND could not start"},
	{"75", "gave up waiting"},
	{"2", "usage error, or a bad setting"},
	{"1", "unusable lock, or a check of --doctor failed"},
}

type section struct {
	title string
	items []item
}

func sections() []section {
	var options []item
	for _, f := range Flags {
		options = append(options, item{strings.TrimSpace("--" + f.Name + " " + f.Value), f.Summary})
	}
	return []section{{"Options", options}, {"Variables", variables()}, {"Settings file", fileKeys()}, {"Exit codes", exitCodes}}
}

// Usage returns what --help prints.
func Usage() string {
	var out strings.Builder
	columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(columns, "Usage:\n  heavy-lock %s\n\n%s\n", strings.Join(synopsis, "\n  heavy-lock "), description)
	for _, s := range sections() {
		fmt.Fprintf(columns, "\n%s:\n", s.title)
		for _, it := range s.items {
			fmt.Fprintf(columns, "  %s\t%s\n", it.term, it.meaning)
		}
	}
	_ = columns.Flush()
	return out.String()
}

// takesFolder reports whether a shell can complete the flag's value.
func (f Flag) takesFolder() bool { return f.Value == "FOLDER" }
