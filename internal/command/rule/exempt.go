package rule

import (
	"slices"
	"strings"
)

// lightArguments lists those with which a tool only prints, cleans up or watches. To
// other tools the same letters mean "verbose", "workspace" or "workers".
var lightArguments = map[string][]string{
	"tsc":        {"-v", "-w", "--init"},
	"vitest":     {"-v", "-w"},
	"jest":       {"-v"},
	"eslint":     {"-v", "--init"},
	"vite":       {"-w"},
	"playwright": {"--debug", "--list", "--ui-*"},
	"turbo":      {"--dry*"},
	"pytest":     {"-V"},
	"mypy":       {"-V"},
	"pyright":    {"-w"},
	"cargo":      {"-V"},
	"cmake":      {"clean"},
	"ctest":      {"-N"},
	"make":       makeOnlyPrints,
	"gmake":      makeOnlyPrints,
	"ninja":      {"-n", "-t", "clean", "cmTC_*"}, // the last is one of CMake's many trials of the compiler
}

var makeOnlyPrints = []string{"-v", "-n", "-q", "--dry-run", "--just-print", "--question"}

// exempt reports whether the command asks for help, for a version, or to watch or serve.
// The first two are light, and the last would keep the lock for good. What the rule
// itself spells out is never a reason: its user asked for that to lock.
func (m match) exempt(interactive bool) bool {
	tool := m.tool()
	if m.namesServer() || tool == "vitest" && vitestWatches(m.args[m.end:], interactive) {
		return true
	}
	afterDashes := false
	for i, arg := range m.args {
		if m.startsArgumentsOfBuiltProgram(arg) {
			return false
		}
		isTools := i >= m.end
		afterDashes = afterDashes || arg == "--" && isTools
		if slices.Contains(m.rule, arg) {
			continue
		}
		if tool == "tsc" && isTools {
			arg = asTscReads(arg, m.args[m.end])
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
		case isTools && firstMatching(lightArguments[tool], arg) != "" && next != "false":
			return true
		// For a script's tool; jest's -w takes a number. Only npm keeps what follows a script's name for itself.
		case arg == "-w" && !hasValue && (afterDashes || isTools && slices.Contains([]string{"pnpm", "yarn", "bun"}, tool)):
			return true
		}
	}
	return false
}

// tool names the program that does the work: the last that is launched, if any is.
func (m match) tool() string {
	for _, word := range slices.Backward(m.rule) {
		if IsUsualProgram(word) {
			return word
		}
	}
	return m.rule.Program()
}

// asTscReads returns the usual spelling of an argument to tsc, which takes one dash or
// two before any option, in any case. first is its first argument.
func asTscReads(arg, first string) string {
	option := func(arg string) string {
		name, isOption := strings.CutPrefix(arg, "-")
		if !isOption {
			return ""
		}
		return strings.ToLower(strings.TrimPrefix(name, "-"))
	}
	builds := option(first) == "b" || option(first) == "build"
	switch name := option(arg); {
	case name == "":
		return arg
	case name == "v" && builds:
		return "--verbose"
	case len(name) == 1:
		return "-" + name
	default:
		return "--" + name
	}
}

// startsArgumentsOfBuiltProgram reports whether what follows arg goes to a program
// that is compiled first, which is heavy whatever that is then asked.
func (m match) startsArgumentsOfBuiltProgram(arg string) bool {
	program := m.tool()
	return program == "go" && arg == "-args" || program == "cargo" && arg == "--"
}

// namesServer reports whether a * has matched a script such as "test:watch". Only one of
// the usual scripts is judged by more than that word: to "cargo *", run is no server.
func (m match) namesServer() bool {
	lastWord := m.rule[len(m.rule)-1]
	if m.end == 0 || !strings.Contains(lastWord, "*") || saysItWatches(lastWord) {
		return false
	}
	name := m.args[m.end-1]
	return saysItWatches(name) || slices.Contains(scripts, lastWord) && saysItServes(name)
}

// isWatchFlag reports whether arg, followed by next, turns on watching, or a page that is served.
func isWatchFlag(arg, next string) bool {
	name, value, hasValue := strings.Cut(arg, "=")
	if !hasValue {
		value = next
	}
	if name == "--ui" && (value == "tui" || strings.HasPrefix(value, "stream")) { // how Turborepo prints
		return false
	}
	return slices.Contains([]string{"--watch", "--watchAll", "--watch-all", "--watch-path", "--ui"}, name) && value != "false" && value != "0"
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
