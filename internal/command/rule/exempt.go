package rule

import (
	"slices"
	"strings"
)

// A match is a program's arguments, and the rule that covers them.
type match struct {
	rule Rule
	args []string
	end  int // args[:end] ends with the rule's last word
}

// shortFlags lists the one-letter flags with which a tool only prints its version, or
// watches. To other tools the same letters mean "verbose", "workspace" or "workers".
var shortFlags = map[string][]string{
	"tsc":    {"-v", "-w"},
	"vitest": {"-v", "-w"},
	"jest":   {"-v"},
	"pytest": {"-V"},
	"cargo":  {"-V"},
}

// exempt reports whether the command asks for help, for a version, or to watch. The
// first two are light, and the last would keep the lock for good. What the rule
// itself spells out is never a reason: its user asked for that to lock.
func (m match) exempt(interactive bool) bool {
	if m.namesWatchScript() || m.tool() == "vitest" && vitestWatches(m.args[m.end:], interactive) {
		return true
	}
	afterDashes := false
	for i, arg := range m.args {
		if m.startsArgumentsOfBuiltProgram(arg) {
			return false
		}
		afterDashes = afterDashes || arg == "--" && i >= m.end
		if slices.Contains(m.rule, arg) {
			continue
		}
		next := ""
		if i+1 < len(m.args) {
			next = m.args[i+1]
		}
		hasValue := next != "" && !strings.HasPrefix(next, "-")
		switch {
		case slices.Contains([]string{"--help", "-help", "--version", "-version"}, arg):
			return true
		case arg == "-h" && (!hasValue || IsUsualProgram(m.rule.Program())): // to others it may be a host
			return true
		case isWatchFlag(arg, next):
			return true
		case i >= m.end && slices.Contains(shortFlags[m.tool()], arg) && next != "false":
			return true
		case afterDashes && arg == "-w" && !hasValue: // for a script's tool; jest's -w takes a number
			return true
		}
	}
	return false
}

// tool names the program that does the work: the one that is launched, if any is.
func (m match) tool() string {
	for _, word := range slices.Backward(m.rule) {
		if _, known := shortFlags[word]; known {
			return word
		}
	}
	return m.rule.Program()
}

// startsArgumentsOfBuiltProgram reports whether what follows arg goes to a program
// that is compiled first, which is heavy whatever that is then asked.
func (m match) startsArgumentsOfBuiltProgram(arg string) bool {
	program := m.rule.Program()
	return program == "go" && arg == "-args" || program == "cargo" && arg == "--"
}

// namesWatchScript reports whether a * has matched a script such as "test:watch".
func (m match) namesWatchScript() bool {
	lastWord := m.rule[len(m.rule)-1]
	if m.end == 0 || strings.Contains(strings.ToLower(lastWord), "watch") {
		return false
	}
	name := strings.ToLower(m.args[m.end-1])
	return strings.Contains(name, "watch") && !strings.Contains(name, "nowatch") && !strings.Contains(name, "no-watch")
}

// isWatchFlag reports whether arg, followed by next, turns watching on.
func isWatchFlag(arg, next string) bool {
	name, value, hasValue := strings.Cut(arg, "=")
	if !hasValue {
		value = next
	}
	return slices.Contains([]string{"--watch", "--watchAll", "--watch-all"}, name) && value != "false" && value != "0"
}

// vitestWatches reports whether vitest watches with no flag that says so. At a
// terminal, it does unless it is told to run once.
func vitestWatches(args []string, interactive bool) bool {
	if len(args) > 0 && (args[0] == "watch" || args[0] == "dev") {
		return true
	}
	once := []string{"run", "--run", "--no-watch", "--watch=false", "list"}
	return interactive && !slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(once, arg) })
}
