package rule

import (
	"slices"
	"strings"
	"sync"
)

// These words stand for a set, so that a launcher, a tool or a script is said once and
// the rules are their sum, not their product. Shim folders store them, so they keep
// their meaning.
const (
	anyCommand = "<command>" // whatever a usual rule matches
	anyScript  = "<script>"  // one of scripts
	anyTargets = "<targets>" // the rest of a line of Make's
	anyTasks   = "<tasks>"   // the rest of a line of Turborepo's or Nx's
	anyGoals   = "<goals>"   // the rest of a line of Maven's
)

// Legend says what those words stand for, in lines for people.
func Legend() []string {
	return []string{
		anyCommand + " is any of the usual commands",
		anyScript + " is " + strings.Join(scripts, "|"),
		anyTasks + " has a " + anyScript + " among them",
		anyTargets + " is none, or has a " + anyScript + " or " + strings.Join(makeTargets, "|"),
		anyGoals + " is none, or has " + strings.Join(mavenGoals, "|"),
	}
}

// scripts are the heavy names of a script, a task or a target.
var scripts = strings.Fields(`test* build* typecheck* type-check* lint* check check:* check-* types bench*
	compile coverage unit e2e ci verify *:build *:build:* *:test *:lint`)

// makeTargets are the further heavy names of Make's.
var makeTargets = strings.Fields("all install vet mypy precommit spec *check *test *tests *-build")

// mavenGoals are the heavy phases and goals of Maven's.
var mavenGoals = strings.Fields("*compile test package integration-test verify install deploy site *:test *:check")

// launcherWords are followed by a program to launch, with or without a -- before it.
var launcherWords = []string{"npx", "pnpx", "bunx", "uvx", "exec", "x", "dlx", "run"}

// chores are subcommands after which a tool's name is only a package's, as in
// "pnpm -D add vitest". None is ever taken for a flag's value.
var chores = strings.Fields("add install i remove rm uninstall update up upgrade why link info view list ls outdated create generate show prune")

// usualTable is the rules that a user gets by naming none. A word such as a|b stands
// for a rule with each. docs/reference.md shows the table.
var usualTable = []string{
	"go build|test|vet|install",
	"golangci-lint run",
	"cargo build|b|check|c|clippy|test|t|doc|d|bench|install",
	"cargo nextest run|r",
	"make|gmake <targets>",
	"cmake --build",
	"ninja|ctest",
	"tsc|vitest|jest|eslint",
	"node --test",
	"next|vite build",
	"playwright test",
	"turbo|nx <tasks>",
	"turbo|nx run <tasks>",
	"nx run-many|affected <tasks>",
	"pytest|py.test|mypy|pyright",
	"coverage run",
	"mocha|webpack|tox",
	"mvn <goals>",
	"dotnet build|test|publish|pack|msbuild",
	"swift build|test",
	"xcodebuild",
	"mix compile|test|dialyzer|credo|release",
	"rspec|rubocop",
	"rake <targets>",
	"rails test*",
	"phpunit|pest|psalm",
	"phpstan analyse|analyze",
	"php artisan test",
	"php vendor/bin/phpunit|vendor/bin/pest",
	"deno test|check|lint|compile|bench",
	"zig build <targets>",
	"zig test|build-exe|build-lib",

	"npm test|t|tst|install-test|it|install-ci-test|cit|clean-install-test|sit",
	"npm run|run-script|rum|urn <script>",
	"pnpm t|tst|install-test|it",
	"pnpm run-script <script>",
	"pnpm|yarn|bun <script>|<command>",
	"pnpm|yarn|bun run <script>|<command>",
	"yarn workspace * <script>",
	"yarn workspace * run <script>",
	"yarn workspaces run|foreach <script>",
	"yarn workspaces foreach run <script>",
	"composer <script>",
	"composer run|run-script <script>",
	"deno task <script>",

	"npx|pnpx|bunx|uvx <command>",
	"npm|pnpm|yarn|bundle|composer exec <command>",
	"npm|bun x <command>",
	"pnpm|yarn dlx <command>",
	"uv|poetry run <command>",
	"uv tool run <command>",
	"python|python3 -m unittest|<command>",
}

// Usual returns the rules that a user gets by naming none, for every program. The
// caller must not change them.
var Usual = sync.OnceValue(func() (rules []Rule) {
	for _, row := range usualTable {
		rules = append(rules, expand(strings.Fields(row))...)
	}
	return rules
})

// expand returns a rule for each way of choosing among the alternatives of words.
func expand(words []string) (rules []Rule) {
	if len(words) == 0 {
		return []Rule{nil}
	}
	for _, first := range strings.Split(words[0], "|") {
		for _, rest := range expand(words[1:]) {
			rules = append(rules, append(Rule{first}, rest...))
		}
	}
	return rules
}

// IsUsualProgram reports whether a program has any of the usual rules.
func IsUsualProgram(name string) bool {
	return slices.ContainsFunc(Usual(), func(r Rule) bool { return SameProgram(r.Program(), name) })
}
