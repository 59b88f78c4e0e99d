package text

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestEscape(t *testing.T) {
	for in, want := range map[string]string{
		`go test "./..." \ é 日本`: `go test "./..." \ é 日本`,
		"a\nb\r\tc":              `a\nb\r\tc`,
		"\x1b[2J\x00\x7f":        `\x1b[2J\x00\x7f`,
		"\u009b\u2028\u202e":     `\u009b\u2028\u202e`,
		"\x9b":                   "\ufffd",
	} {
		require.Equal(t, want, Escape(in))
	}
}

func TestElapsed(t *testing.T) {
	for in, want := range map[time.Duration]string{
		-time.Hour:               "0s",
		499 * time.Millisecond:   "0s",
		500 * time.Millisecond:   "1s",
		59499 * time.Millisecond: "59s",
		59500 * time.Millisecond: "1m 0s",
		65 * time.Second:         "1m 5s",
		2 * time.Hour:            "120m 0s",
	} {
		require.Equal(t, want, Elapsed(in))
	}
}

func TestShowCutsLongTextAtACharacter(t *testing.T) {
	require.Equal(t, strings.Repeat("x", 4096), Show(strings.Repeat("x", 4096)))
	require.Equal(t, strings.Repeat("€", 1365)+"…", Show(strings.Repeat("€", 70_000)))
}

func TestSecretsAreMasked(t *testing.T) {
	for line, want := range map[string]string{
		"env NPM_TOKEN=abc npm ci":                       "env NPM_TOKEN=*** npm ci",
		"PGPASSWORD=x psql":                              "PGPASSWORD=*** psql",
		"deploy --apiKey x --api-key=y -token z .":       "deploy --apiKey *** --api-key=*** -token *** .",
		"env AWS_SECRET_ACCESS_KEY=a/b+c= terraform":     "env AWS_SECRET_ACCESS_KEY=*** terraform",
		`sh -c SECRET="two words" make; TOKEN='a b'&& x`: `sh -c SECRET=*** make; TOKEN=***&& x`,
		"docker build --build-arg=GH_TOKEN=abc .":        "docker build --build-arg=GH_TOKEN=*** .",
		"mvn -Ddb.password=abc test":                     "mvn -Ddb.password=*** test",
		"migrate postgres://me:p@ss@db:5432/app up":      "migrate postgres://me:***@db:5432/app up",
		"curl https://x.test/?access_token=abc&page=2":   "curl https://x.test/?access_token=***&page=2",
	} {
		require.Equal(t, want, Mask(line))
		require.Equal(t, want, Mask(want))
	}
	for _, line := range []string{
		"go test -run TestToken ./auth", "go test -run=TestToken", "go test -run TestToken -v", "x --keyboard=us", "pytest --auth tests/unit",
		"x --no-password y", "x --token --verbose", "x TOKEN= y", "x --tokens=5", "make secret check", "curl http://host:8080/a@b", "git clone ssh://git@host/x",
	} {
		require.Equal(t, line, Mask(line))
		require.Equal(t, line, MaskArgs(strings.Fields(line)))
	}
}

func TestASecretLastsToTheEndOfItsArgument(t *testing.T) {
	require.Equal(t, "env PASSWORD=*** x --secret *** y", MaskArgs([]string{"env", "PASSWORD=two; words", "x", "--secret", `a "b`, "y"}))
	require.Equal(t, "sh -ec TOKEN=*** npm test", MaskArgs([]string{"sh", "-ec", "TOKEN=abc npm test"}))
}
