// Package manual is the one table of the command's flags, and what is made from
// it: the help, the man page and the completions.
package manual

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// A Mode is one of the things that the command does, named by its flag.
type Mode string

// The modes. Run has no flag: it is chosen by a command after "--".
const (
	Run      Mode = "--"
	Status   Mode = "status"
	History  Mode = "history"
	Shim     Mode = "shim"
	Taskfile Mode = "print-taskfile"
	Version  Mode = "version"
	Help     Mode = "help"
)

// A Flag is an option, or if it goes with no mode, a mode itself.
type Flag struct {
	Name    string
	Value   string // what it takes, if anything
	With    []Mode
	Summary string
}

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
	{"timeout", "DURATION", []Mode{Run}, "give up after waiting this long, such as 30 (seconds) or 10m"},
	{"no-wait", "", []Mode{Run}, "give up unless the lock is free now"},
	{"first", "", []Mode{Run}, "go ahead of the other waiters"},
	{"memory", "SIZE", []Mode{Run}, "when sharing, what COMMAND needs, such as 512M or 4G"},
	{"alone", "", []Mode{Run}, "when sharing, let nothing run beside COMMAND"},
	{"status", "", nil, "show the holder, the line and the estimates"},
	{"history", "", nil, "show the holds that have ended"},
	{"since", "DURATION", []Mode{History}, "only the holds of that long ago and later, such as 8h"},
	{"json", "", []Mode{Status, History}, "print JSON"},
	{"summary", "", []Mode{History}, "print what each command costs"},
	{"svg", "", []Mode{History}, "draw a timeline"},
	{"shim", "FOLDER", nil, "write shims that lock each RULE, such as 'go test'"},
	{"print-taskfile", "", nil, "print the Taskfile to include from your own"},
	{"version", "", nil, "print the version"},
	{"help", "", nil, "print the usage"},
}

// An item is a term and its meaning.
type item struct{ term, meaning string }

var synopsis = []string{
	"[--first] [--memory SIZE | --alone] [--timeout DURATION | --no-wait] -- COMMAND [ARG...]",
	"--status [--json]",
	"--history [--since DURATION] [--json | --summary | --svg]",
	"--shim FOLDER [RULE...]",
	"--print-taskfile | --version | --help",
}

const description = "Runs COMMAND when no other heavy command on this machine is running."

var variables = []item{
	{"HEAVY_PROCESS_LOCK", "the lock file; default ~/.cache/heavy-process.lock"},
	{"HEAVY_PROCESS_LOCK_ID", "set for COMMAND, so that a nested run starts at once"},
	{"HEAVY_LOCK_HISTORY", "a folder, or off; default ~/.local/state/heavy-lock"},
	{"HEAVY_LOCK_SLOTS", "how many commands may run together if they fit; default 1"},
	{"HEAVY_LOCK_BUDGET", "the memory for them all; default 3/4 of the machine's"},
	{"HEAVY_LOCK_FIRST", "any value is --first"},
	{"CI", "any value skips the lock"},
}

var exitCodes = []item{
	{"COMMAND's own", "it ran"},
	{"128 + N", "signal N ended COMMAND or the wait"},
	{"127", "COMMAND could not start"},
	{"75", "gave up waiting"},
	{"2", "usage error"},
	{"1", "unusable lock"},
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
	return []section{{"Options", options}, {"Variables", variables}, {"Exit codes", exitCodes}}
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
