package shim

import (
	"os"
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
		{"tsc", "tsc", true},
		{"tsc", "tsc -p .", true},
	} {
		rule, err := ParseRule(c.rule)
		require.NoError(t, err)
		require.Equal(t, c.want, (&Shim{rules: []Rule{rule}}).Matches(strings.Fields(c.typed)[1:]), "%+v", c)
	}
}

func TestTheUsualRulesAreDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/agents.md")
	require.NoError(t, err)
	for _, rule := range usual {
		require.Contains(t, string(page), "`"+rule+"`")
	}
}
