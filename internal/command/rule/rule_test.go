package rule

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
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
		{"cargo *", "cargo run", true},
		{"make", "make run", true},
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
		"pnpm exec tsc", "pnpm typecheck", "pnpm -w build", "pnpm test -w 2", "pnpm -r --filter api vitest run",
		"yarn run build", "yarn workspace api test", "yarn workspaces foreach -A run build", "bun test", "bunx tsc",
		"cargo t", "cargo test -v", "cargo test -- --help", "cargo nextest run",
		"uv run pytest", "uv run --with x -m pytest -v", "uv run -- python -m pytest", "python3 -m pytest", "uvx pytest",
		"go test -v", "go test . -args -h", "tsc -w false", "tsc -b -v", "npx tsc --Build --v", "go install ./cmd/x", "cargo doc", "cargo bench", "cargo install x",
		"make", "make -j 8", "make -C run V=1", "make -f dev -j4 all", "make clean test", "make run-tests", "make build-dev", "gmake check",
		"cmake --build . -j", "ninja", "ninja -C out chrome", "next build", "npx vite build", "pnpm exec playwright test", "eslint .", "node --test",
		"turbo build", "turbo run codegen web#test --ui=stream", "turbo run build --filter dev", "nx test app", "nx run app:build", "nx run-many --targets=lint,test", "nx affected -t test",
		"mypy .", "uv run pyright", "coverage run -m pytest", "python -m coverage run x.py", "python -mpytest", "uv run python3 -X dev -mpytest", "uv run --group dev pytest",
		"npm run check", "pnpm types", "yarn bench", "npm run docs:build", "pnpm build:dev", "pnpm test:server",
		"cargo install ripgrep --version 14.1.0", "npm test -- --ui bdd", "ninja clean all", "cmake --build b --target clean all", "cmake --build clean", "make test-watchdog",
		"npm run test:stopwatch", "npm run ci", "yarn ci", "pnpm run ci", "pnpm verify", "mocha --ui tdd", "npx webpack --mode production", "python -m unittest discover", "tox -e py312",
		"mvn", "mvn -V clean install", "mvn -pl run test", "mvn test-compile", "dotnet test -c Release", "swift build -v", "xcodebuild -scheme App clean build", "xcodebuild -showBuildTimingSummary",
		"mix test --stale", "bundle exec rspec", "bundle exec rake", "rake spec", "rails test:system", "composer test", "php artisan test", "composer exec phpunit",
		"deno test -A", "deno task build", "zig build", "zig build test --summary all", "zig build -Doptimize=ReleaseFast --prefix out",
	} {
		require.True(t, usuallyLocks(typed, false), typed)
	}
	for _, typed := range []string{
		"tsc --watch", "tsc -w", "tsc -b -w", "tsc -v", "npx tsc -w", "pnpm exec tsc -w", "npx vitest watch", "vitest -w", "jest --watchAll",
		"npm test -- --watch", "npm run build -- -w", "npm run dev", "npm run test:watch", "yarn build-Watch", "npm install typescript", "npx prettier",
		"go test -h", "go build -help", "cargo build --help", "pytest --version", "pytest -V", "python3 script.py", "uv run server.py",
		"tsc -watch", "tsc --w", "tsc --WATCH", "yarn build -w", "pnpm build -w", "bun run build -w", "vitest --ui", "npm run test:e2e -- --ui", "pnpm -D add vitest", "npm -g install eslint",
		"make run", "make serve", "make dev", "make clean", "make build run", "make test-clean", "make -n", "make --version", "make -f Makefile cmTC_1a2b/fast",
		"cmake -B build", "cmake --build . --target clean", "ninja -t targets", "ninja clean", "ninja cmTC_1a2b", "next dev", "vite", "vite build -w", "playwright test --ui",
		"turbo", "turbo dev", "turbo run build dev", "turbo watch build", "turbo prune test-app", "nx serve app", "nx generate lib build-utils", "node server.js", "node --test --watch",
		"pyright -w", "coverage report", "python -mhttp.server", "npm run checkout", "npm run dev:build", "pnpm test:ui", "corepack enable",
		"npm run testWatch", "npm ci", "pnpm ci", "bun ci", "npx --version tsc", "ninja -C out -j 4 clean", "mocha -w", "webpack serve", "npx webpack --watch", "tox list", "tox devenv",
		"mvn -v", "mvn clean", "mvn compile quarkus:dev", "mvn quarkus:test", "mvn package spring-boot:run", "mvn compile exec:java", "dotnet watch test", "dotnet run",
		"swift run", "swift build --show-bin-path", "xcodebuild -list", "xcodebuild -showBuildSettings", "xcodebuild -scheme App clean", "xcodebuild -version",
		"mix phx.server", "mix test.watch", "mix test --listen-on-stdin", "bundle install", "bundle exec rails server", "rubocop --lsp", "rake -T", "rake db:migrate",
		"composer install", "composer check-platform-reqs", "php artisan serve", "phpstan analyse --pro", "psalm --language-server",
		"deno task dev", "deno test --watch", "deno lsp", "zig build run", "zig build --watch", "zig build test --fuzz", "zig fmt .",
	} {
		require.False(t, usuallyLocks(typed, false), typed)
	}
	require.False(t, usuallyLocks("npx vitest", true), "at a terminal it watches")
	require.True(t, usuallyLocks("npx vitest run", true))
}

func TestRulesAreFoldedByProgram(t *testing.T) {
	require.Equal(t, "go build|test|vet|install", Fold("go", Usual()))
	require.Equal(t, "tsc", Fold("tsc", Usual()))
	require.Contains(t, Fold("npm", Usual()), ", run|run-script|rum|urn <script>, exec|x <command>")
}

func TestTheUsualRulesAreDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference.md")
	require.NoError(t, err)
	for _, line := range slices.Concat(usualTable, Legend()) {
		require.True(t, strings.Contains(string(page), "\n"+line+"\n"), "reference.md lacks: %s", line)
	}
}

// With backtracking, each of these would take years.
func TestMatchingIsNotExponential(t *testing.T) {
	rule, err := Parse("tool" + strings.Repeat(" *", 30) + " never")
	require.NoError(t, err)
	require.False(t, rule.Locks(strings.Fields(strings.Repeat("-a v ", 2000)), false))
	require.False(t, usuallyLocks("npx"+strings.Repeat(" -a npx", 200), false))
}

// score checks the rules against a sample, and counts its labels.
func score(t *testing.T, sample string) map[string]int {
	table, err := os.ReadFile("testdata/" + sample)
	require.NoError(t, err)
	count := map[string]int{}
	for _, line := range strings.Split(string(table), "\n") {
		label, typed, _ := strings.Cut(line, " ")
		if label == "" || label == "#" {
			continue
		}
		count[label]++
		assert.Equal(t, label == "heavy" || label == "caught", usuallyLocks(typed, false), line)
	}
	return count
}

func TestTheScoreOnTheSampleThatTheRulesWereWrittenFrom(t *testing.T) {
	count := score(t, "public-commands.txt")
	require.GreaterOrEqual(t, 10*count["heavy"], 9*(count["heavy"]+count["missed"]))
}

func TestTheScoreOnTheHeldOutSampleIsDocumented(t *testing.T) {
	count := score(t, "held-out-commands.txt")
	page, err := os.ReadFile("../../../docs/reference.md")
	require.NoError(t, err)
	sentence := fmt.Sprintf("lock %d of %d heavy commands, and %d of %d servers",
		count["heavy"], count["heavy"]+count["missed"], count["caught"], count["other"]+count["caught"])
	require.True(t, strings.Contains(string(page), sentence), "reference.md does not say: %s", sentence)
}
