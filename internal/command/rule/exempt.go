package rule

import (
	"slices"
	"strings"
	"sync"
)

// An argument is one of a command's, with what surrounds it.
type argument struct {
	text string
	next string // the argument after it, or ""

	program     string // the rule's
	tool        string // the program that does the work, which the rule's may launch
	isTools     bool   // it comes after the rule's last word
	afterDashes bool   // a -- of the tool's comes before it
}

func (a argument) hasValue() bool { return a.next != "" && !strings.HasPrefix(a.next, "-") }

// exemptions are the ways in which one argument makes a command light, or endless. Neither
// kind should take the lock.
var exemptions = []func(argument) bool{
	asksForHelpOrVersion,
	asksToWatch,
	asksForAPage,
	asksAScriptToWatch,
	isLightForItsTool,
}

func asksForHelpOrVersion(a argument) bool {
	if a.text == "-h" { // to a program that we do not know, -h and a value may be a host
		return !a.hasValue() || IsUsualProgram(a.program)
	}
	if a.text == "--version" { // with a value, it chooses the version of something else
		return !a.hasValue() || !a.isTools
	}
	return slices.Contains([]string{"--help", "-help", "-version"}, a.text)
}

// flagAndValue returns the parts of --flag=value, or else the argument and the next.
func (a argument) flagAndValue() (flag, value string) {
	flag, value, found := strings.Cut(a.text, "=")
	if !found {
		return flag, a.next
	}
	return flag, value
}

func asksToWatch(a argument) bool {
	flag, value := a.flagAndValue()
	return slices.Contains([]string{"--watch", "--watchAll", "--watch-all", "--watch-path", "--watch-hmr"}, flag) && value != "false" && value != "0"
}

// asksForAPage recognises the --ui of vitest and Playwright. Turborepo's says how to print,
// and mocha's how the tests are written.
func asksForAPage(a argument) bool {
	flag, value := a.flagAndValue()
	isOff := value == "false" || value == "0"
	isTurborepos := slices.Contains([]string{"tui", "stream", "stream-with-experimental-timestamps"}, value)
	isMochas := a.tool == "mocha" || slices.Contains([]string{"bdd", "tdd", "qunit", "exports"}, value)
	return flag == "--ui" && !isOff && !isTurborepos && !isMochas
}

// asksAScriptToWatch recognises a -w that reaches a script's tool. Jest's -w takes a number,
// and only npm keeps what follows a script's name for itself.
func asksAScriptToWatch(a argument) bool {
	reachesScript := a.afterDashes || a.isTools && slices.Contains([]string{"pnpm", "yarn", "bun"}, a.tool)
	return a.text == "-w" && !a.hasValue() && reachesScript
}

func isLightForItsTool(a argument) bool {
	return a.isTools && firstMatching(lightArguments()[a.tool], a.text) != "" && a.next != "false"
}

// lightArguments lists those with which a tool only prints, cleans up or watches. To
// other tools the same letters mean "verbose", "workspace" or "workers".
var lightArguments = sync.OnceValue(func() map[string][]string {
	return map[string][]string{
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
		"ctest":      {"-N"},
		"make":       makeOnlyPrints,
		"gmake":      makeOnlyPrints,
		"ninja":      {"-n", "-t", "cmTC_*"}, // the last is one of CMake's many trials of the compiler
		"mocha":      {"-V", "-w", "--list-*", "init"},
		"webpack":    {"-v", "-w", "serve", "server", "s", "watch", "w", "info", "help", "version", "configtest", "init"},
		"tox":        {"-l", "-a", "-lv", "-av", "--listenvs*", "--showconfig", "list", "l", "config", "c", "devenv", "d", "quickstart"},
		"mvn":        {"-v"},
		"dotnet":     {"-?"},
		"swift":      {"--show-bin-path", "--show-codecov-path"},
		"xcodebuild": {
			"-list", "-showsdks", "-showBuildSettings*", "-showdestinations", "-showTestPlans", "-usage", "-license", "-find*",
			"-*FirstLaunch*", "-download*", "-resolvePackageDependencies",
		},
		"mix":     {"--listen-on-stdin"},
		"rspec":   {"-v", "--init"},
		"rubocop": {"-v", "-V", "--init", "--lsp", "--mcp", "--*-server", "--server-status", "--show-*", "--stdin"},
		"rake":    {"-T", "-D", "-P", "-V", "-n", "--tasks", "--dry-run"},
		"phpunit": {"--list-*", "--generate-configuration"},
		"pest":    {"--init", "--list-*"},
		"psalm":   {"-v", "--init", "--language-server"},
		"phpstan": {"-V", "--pro", "--fix"},
		"zig":     {"-l", "--list-steps", "--fetch*", "--fuzz", "--webui*", "--time-report"},
	}
})

var makeOnlyPrints = []string{"-v", "-n", "-q", "--dry-run", "--just-print", "--question"}

// builtProgramsArguments has, for each tool, the argument after which the rest go to a program
// that is compiled first. That is heavy whatever the program is then asked.
var builtProgramsArguments = map[string]string{"go": "-args", "cargo": "--"}

// exempt reports whether the command is light, or would keep the lock for good.
func (m match) exempt(interactive bool) bool {
	toolsArgs := m.args[m.end:]
	if m.namesServer() || m.namesBuiltIn() || onlyCleans(m.tool(), toolsArgs) {
		return true
	}
	if m.tool() == "vitest" && vitestWatches(toolsArgs, interactive) {
		return true
	}
	for _, a := range m.arguments() {
		for _, applies := range exemptions {
			if applies(a) {
				return true
			}
		}
	}
	return false
}

// arguments returns those that may exempt the command. What the rule itself spells out
// never does: its user asked for that to lock.
func (m match) arguments() (all []argument) {
	a := argument{program: m.rule.Program(), tool: m.tool()}
	for i, text := range m.args {
		if last, has := builtProgramsArguments[a.tool]; has && text == last {
			break
		}
		a.text = text
		a.isTools = i >= m.end
		a.afterDashes = a.afterDashes || a.isTools && text == "--"
		a.next = ""
		if i+1 < len(m.args) {
			a.next = m.args[i+1]
		}
		if a.tool == "tsc" && a.isTools {
			a.text = asTscReads(text, m.args[m.end])
		}
		if !slices.Contains(m.rule, text) {
			all = append(all, a)
		}
	}
	return all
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

// namesBuiltIn reports whether what looks like a script is a light command of the tool's own.
func (m match) namesBuiltIn() bool {
	if m.end == 0 || len(m.rule) != 2 {
		return false
	}
	return slices.Contains([]string{"pnpm ci", "bun ci", "composer check-platform-reqs"}, m.rule.Program()+" "+m.args[m.end-1])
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

// vitestWatches reports whether vitest watches with no flag that says so. At a
// terminal, it does unless it is told to run once.
func vitestWatches(args []string, interactive bool) bool {
	if len(args) > 0 && (args[0] == "watch" || args[0] == "dev") {
		return true
	}
	once := []string{"run", "--run", "--no-watch", "--watch=false", "list"}
	return interactive && !slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(once, arg) })
}
