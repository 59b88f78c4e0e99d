package rule

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWhatARuleMatches(t *testing.T) {
	for _, c := range []struct {
		rule, typed string
		want        bool
	}{
		{"go vet", "go vet", true},
		{"go vet", "go -C doc vet .", true},
		{"go vet", "go -C vet vet", true},
		{"go vet", "go -C=doc run vet", false},
		{"go test", "go run . test", false},
		{"go test", "go help test", false},
		{"go test", "go", false},
		{"go test", "go tests", false},
		{"pnpm test", "pnpm --filter api test", true},
		{"pnpm test", "pnpm -r test", true},
		{"pnpm test", "pnpm -r --filter api --silent test -- x", true},
		{"pnpm test", "pnpm --filter api exec test", false},
		{"pnpm test", "pnpm -- test", false},
		{"npm run build", "npm run --silent build", true},
		{"npm run build", "npm run dev", false},
		{"cargo test", "cargo +nightly test", true},
		{"cargo test", "cargo +nightly help test", false},
		{"node --test", "node --trace-warnings --test x.js", true},
		{"node --test", "node x.js --test", false},
		{"npm run test*", "npm run test:unit", true},
		{"npm run *:e2e*", "npm run web/test:e2e:ci", true},
		{"npm run a*a", "npm run a", false},
		{"npm run *", "npm run --silent", false},
		{"npm run test:watch", "npm run test:watch", true},
		{"tsc --watch", "tsc --watch", true},
		{"psql", "psql -h host", true},
		{"psql", "psql -h", false},
		{"tsc", "tsc", true},
		{"tsc", "tsc -p .", true},
	} {
		rule, err := Parse(c.rule)
		require.NoError(t, err)
		require.Equal(t, c.want, rule.Locks(strings.Fields(c.typed)[1:], false), "%+v", c)
	}
}

func usuallyLocks(typed string, interactive bool) bool {
	argv := strings.Fields(typed)
	return slices.ContainsFunc(Usual(), func(r Rule) bool { return r.Matches(argv) && r.Locks(argv[1:], interactive) })
}

func TestTheUsualRulesCatchWhatPeopleType(t *testing.T) {
	for _, typed := range []string{
		"npm t", "npm run test:unit", "npm run typecheck", "npm run-script build", "npm exec -- tsc", "npm x vitest -- run",
		"npm test -w api", "npm -w api run build", "npm run build -w", "npm test -- -w 2", "npm test -- --watchAll=false", "npm test -- --watch false",
		"npm run test:no-watch", "npm test -- --watchman", "npm test -- --no-watch",
		"npx tsc", "npx vitest run", "npx vitest", "npx -y vitest@3 run", "npx -w api tsc", "npx -p typescript tsc", "npx jest -w 2",
		"pnpm exec tsc", "pnpm typecheck", "pnpm -w build", "pnpm build -w", "pnpm -r --filter api vitest run",
		"yarn run build", "yarn workspace api test", "yarn workspaces foreach -A run build", "bun test", "bunx tsc",
		"cargo t", "cargo test -v", "cargo test -- --help", "cargo nextest run",
		"uv run pytest", "uv run --with x -m pytest -v", "uv run -- python -m pytest", "python3 -m pytest", "uvx pytest",
		"go test -v", "go test . -args -h", "tsc -w false",
	} {
		require.True(t, usuallyLocks(typed, false), typed)
	}
	for _, typed := range []string{
		"tsc --watch", "tsc -w", "tsc -b -w", "tsc -v", "npx tsc -w", "pnpm exec tsc -w", "npx vitest watch", "vitest -w", "jest --watchAll",
		"npm test -- --watch", "npm run build -- -w", "npm run dev", "npm run test:watch", "yarn build-Watch", "npm install typescript", "npx prettier",
		"go test -h", "go build -help", "cargo build --help", "pytest --version", "pytest -V", "python3 script.py", "uv run server.py",
	} {
		require.False(t, usuallyLocks(typed, false), typed)
	}
	require.False(t, usuallyLocks("npx vitest", true), "at a terminal it watches")
	require.True(t, usuallyLocks("npx vitest run", true))
}

func TestRulesAreFoldedByProgram(t *testing.T) {
	require.Equal(t, "go build|test|vet", Fold("go", Usual()))
	require.Equal(t, "tsc", Fold("tsc", Usual()))
	require.Contains(t, Fold("npm", Usual()), ", run|run-script|rum|urn "+scripts+", exec|x "+nodeTools)
}

func TestTheUsualRulesAreDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/shims.md")
	require.NoError(t, err)
	for _, program := range Programs(Usual()) {
		require.Contains(t, string(page), "\n"+Fold(program, Usual())+"\n")
	}
}
