package rule

import (
	"slices"
	"strings"
)

// The words that several programs take.
const (
	scripts   = "test*|build*|typecheck*|type-check*|lint*"
	nodeTools = "tsc|vitest|jest"
)

// usualTable is the rules that a user gets by naming none. A word such as a|b stands
// for a rule with each. docs/shims.md shows the table.
var usualTable = []string{
	"go build|test|vet",
	"golangci-lint run",
	"cargo build|b|check|c|clippy|test|t",
	"cargo nextest run|r",

	"npm test|t|tst|install-test|it|install-ci-test|cit|clean-install-test|sit",
	"npm run|run-script|rum|urn " + scripts,
	"npm exec|x " + nodeTools,
	"pnpm t|tst|install-test|it|" + scripts + "|" + nodeTools,
	"pnpm run|run-script " + scripts,
	"pnpm exec|dlx " + nodeTools,
	"yarn " + scripts + "|" + nodeTools,
	"yarn run " + scripts + "|" + nodeTools,
	"yarn exec|dlx " + nodeTools,
	"yarn workspace * " + scripts,
	"yarn workspace * run " + scripts,
	"yarn workspaces run|foreach " + scripts,
	"yarn workspaces foreach run " + scripts,
	"bun " + scripts + "|" + nodeTools,
	"bun run " + scripts + "|" + nodeTools,
	"bun x " + nodeTools,
	"npx|pnpx|bunx " + nodeTools,
	nodeTools,

	"pytest|py.test",
	"python|python3 -m pytest",
	"uv|poetry run pytest",
	"uv|poetry run python|python3 -m pytest",
	"uv tool run pytest",
	"uvx pytest",
}

// Usual returns the rules that a user gets by naming none, for every program.
func Usual() (rules []Rule) {
	for _, row := range usualTable {
		rules = append(rules, expand(strings.Fields(row))...)
	}
	return rules
}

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
	for _, row := range usualTable {
		programs, _, _ := strings.Cut(row, " ")
		if slices.ContainsFunc(strings.Split(programs, "|"), func(p string) bool { return SameProgram(p, name) }) {
			return true
		}
	}
	return false
}
