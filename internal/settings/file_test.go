package settings

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/require"
)

// A home is a test's own home folder, and its variables.
type home struct {
	t    *testing.T
	path string
	env  map[string]string
}

func newHome(t *testing.T) home {
	t.Parallel()
	path := t.TempDir()
	return home{t: t, path: path, env: map[string]string{EnvHome: path}}
}

func (h home) file() string { return filepath.Join(h.path, ".config", "heavy-lock", "config.toml") }

// read saves the default file, and reads the policy.
func (h home) read(content string) (Policy, error) {
	require.NoError(h.t, os.MkdirAll(filepath.Dir(h.file()), 0o777))
	require.NoError(h.t, os.WriteFile(h.file(), []byte(content), 0o644))
	return h.policy()
}

func (h home) policy() (Policy, error) { return Read(func(key string) string { return h.env[key] }) }

func (h home) mustRead(content string) Policy {
	p, err := h.read(content)
	require.NoError(h.t, err, content)
	return p
}

func inUTF16(s string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + s)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestTheFileIsReadAsPeopleSaveIt(t *testing.T) {
	h := newHome(t)
	const plain = "slots = 4 # café\nbudget = \"12G\"\nguard = true\ntimeout = \"90s\"\nhistory = \"off\"\n\n[needs]\n\"docker build\" = \"6G\"\n"
	limit := 90 * time.Second
	for name, content := range map[string]string{
		"plain":             plain,
		"a byte order mark": "\uFEFF" + plain,
		"CRLF":              strings.ReplaceAll(plain, "\n", "\r\n"),
		"UTF-16":            inUTF16(strings.ReplaceAll(plain, "\n", "\r\n"), binary.LittleEndian),
		"big-endian UTF-16": inUTF16(plain, binary.BigEndian),
		"no last newline":   strings.TrimSpace(plain),
		"other spellings":   "\tSlots='4'\nbudget = \"12 gb\"\nguard = \"On\"\ntimeout = 90\nhistory = false\nneeds = { 'docker  build' = ' 6 GiB ' }",
		"yet others":        "slots = +4\nbudget = '12288MB'\nguard = 1\ntimeout = '1m 30s'\nhistory = 'OFF'\nneeds.'docker build' = '6.0g'",
	} {
		p := h.mustRead(content)
		require.Equal(t, Settings{Slots: 4, Budget: 12 << 30, Guard: true, Timeout: &limit}, p.Settings, name)
		require.EqualValues(t, 6<<30, p.Needs.For([]string{"docker", "build", "."}).Bytes, name)
		require.Empty(t, p.Warnings, name)
	}
	for _, content := range []string{"", "\uFEFF", "# nothing yet\n", "[needs]\n"} {
		require.Empty(t, h.mustRead(content).Sources)
	}
}

func TestAFolderInTheFile(t *testing.T) {
	h := newHome(t)
	for typed, want := range map[string]string{
		"'~'":              h.path,
		"'~/my history/'":  filepath.Join(h.path, "my history"),
		"'beside'":         filepath.Join(filepath.Dir(h.file()), "beside"),
		"'" + h.path + "'": h.path,
		"true":             filepath.Join(h.path, ".local", "state", "heavy-lock"),
	} {
		require.Equal(t, want, h.mustRead("history = "+typed).History)
	}
}

func TestABadFileIsRefusedWithItsKeyOrLine(t *testing.T) {
	h := newHome(t)
	h.env[EnvSlots] = "2" // which does not excuse the file's
	for content, want := range map[string]string{
		"slots = 0":                       `slots takes a whole number from 1 up, not "0"`,
		"slots = 1.5":                     "slots takes a whole number",
		"budget = 12":                     "budget takes a size with a unit",
		"budget = ''":                     "budget takes a size with a unit",
		"guard = 'maybe'":                 "guard takes 1 or true",
		"timeout = -1":                    "timeout takes off, seconds or a duration",
		"history = ''":                    "history takes a folder or off",
		"history = '$HOME/x'":             "history takes a folder or off: nothing expands the $",
		"history = '~root/x'":             "history takes a folder or off: nothing expands the ~",
		"\nbudget = 12G":                  "line 2, `budget = 12G`: ",
		"budget = “12G”":                  "in plain quotes",
		`history = "C:\Users\me"`:         "a path with backslashes in single ones",
		"slots = [4]":                     "line 1, `slots = [4]`: slots is given twice, or has the wrong kind of value",
		"slots = 1\nslots = 2":            "line 2, `slots = 2`: slots is given twice",
		"[needs]\nnpm test = '1G'":        "line 2, `npm test = '1G'`: ",
		"[needs]\nmake = 4":               `[needs] "make" takes "alone" or a size with a unit`,
		"[needs]\n'./build.sh' = '1G'":    `[needs] "./build.sh" is not a rule`,
		"[needs]\nbudget = '1G'":          `[needs] "budget" is a setting: move it above`,
		"[needs":                          "line 1, `[needs`: ",
		strings.Repeat("#", 16<<10) + "#": "it is larger than 16 KiB",
	} {
		_, err := h.read(content)
		require.ErrorAs(t, err, new(*BadValue), want)
		require.ErrorContains(t, err, h.file())
		require.ErrorContains(t, err, want)
	}
	h.mustRead(strings.Repeat("#", 16<<10))
}

func TestAnUnknownKeyOnlyWarns(t *testing.T) {
	h := newHome(t)
	p := h.mustRead("slot = 2\nguard = true\n[later]\nkey = [1]")
	require.True(t, p.Guard)
	require.Equal(t, []string{h.file() + " has keys that this build does not know: later, slot"}, p.Warnings)
}

func TestAVariableWinsOverTheFile(t *testing.T) {
	h := newHome(t)
	h.env[EnvSlots] = "1"
	h.env[EnvGuard] = "0"
	h.env[EnvTimeout] = "off"
	h.env[EnvHistory] = "off"
	p := h.mustRead("slots = 4\nbudget = '1G'\nguard = true\ntimeout = 5\nhistory = '~/x'")
	require.Equal(t, Settings{Slots: 1, Budget: 1 << 30}, p.Settings)
	require.Equal(t, map[string]Source{"slots": Variable, "budget": File, "guard": Variable, "timeout": Variable, "history": Variable}, p.Sources)
}

func TestWhichFileIsRead(t *testing.T) {
	h := newHome(t)
	slotsAfter := func(key, value string) int64 {
		h.env[key] = value
		p, err := h.policy()
		require.NoError(t, err)
		return p.Slots
	}
	require.Zero(t, slotsAfter("", ""))
	h.mustRead("slots = 2")
	for i, name := range []string{"heavy-lock/config.toml", "named.toml"} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(h.path, name)), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(h.path, name), fmt.Append(nil, "slots = ", 3+i), 0o644))
	}
	require.EqualValues(t, 2, slotsAfter("XDG_CONFIG_HOME", "relative"))
	require.EqualValues(t, 3, slotsAfter("XDG_CONFIG_HOME", h.path))
	require.EqualValues(t, 4, slotsAfter(EnvConfig, filepath.Join(h.path, "named.toml")))
	require.Zero(t, slotsAfter(EnvCI, "true"))
	delete(h.env, EnvCI)
	require.Zero(t, slotsAfter(EnvConfig, os.DevNull))

	h.env[EnvConfig] = filepath.Join(h.path, "typo.toml")
	p, err := h.policy()
	require.NoError(t, err)
	require.Equal(t, []string{"HEAVY_LOCK_CONFIG names " + h.env[EnvConfig] + ", which does not exist"}, p.Warnings)
	for named, want := range map[string]string{h.path: "it is not a regular file", "~/named.toml": "nothing expands the ~"} {
		h.env[EnvConfig] = named
		_, err := h.policy()
		require.ErrorContains(t, err, want)
	}
}

func TestTheLongestRuleWins(t *testing.T) {
	needs := newHome(t).mustRead(`[needs]
		npm = "1M"
		"npm run *" = "2M"
		"npm run test*" = "3M"
		"npm run test" = "4M"
		"npm run test:e2e*" = "Alone"`).Needs
	for line, want := range map[string]string{
		"/usr/bin/npm ci":           "npm",
		"npm run lint":              "npm run *",
		"npm run test:unit":         "npm run test*",
		"npm --silent run test":     "npm run test",
		"npm run test:e2e:chromium": "npm run test:e2e*",
		"yarn run test":             "",
	} {
		require.Equal(t, want, needs.For(strings.Fields(line)).Rule.String(), line)
	}
	require.True(t, needs[0].Alone)
}

func TestIdleAndSteps(t *testing.T) {
	h := newHome(t)
	require.Equal(t, Settings{Idle: 90 * time.Second, Steps: 1024}, h.mustRead("history = false\nidle = '1m 30s'\nsteps = 1024").Settings)
	h.env[EnvIdle] = "off"
	h.env[EnvSteps] = "OFF"
	require.Equal(t, Settings{Steps: StepsOff}, h.mustRead("history = false\nidle = 30\nsteps = 1").Settings)
	for _, line := range []string{"idle = 0", "idle = -1", "idle = true", "idle = 'soon'", "steps = 0", "steps = 1025", "steps = 1.5", "steps = true", "steps = ''"} {
		_, err := h.read(line)
		require.ErrorContains(t, err, "config.toml: "+strings.Fields(line)[0]+" takes off, or ", line)
	}
}

func TestARuleWithADotIsToldToTakeQuotes(t *testing.T) {
	h := newHome(t)
	_, err := h.read("[needs]\npy.test = \"2G\"")
	require.ErrorContains(t, err, `put this rule in quotes: "py.test"`)
	require.EqualValues(t, 2<<30, h.mustRead("[needs]\n\"py.test\" = \"2G\"").Needs.For([]string{"py.test"}).Bytes)
}

// These are the files under the size limit that cost the TOML library most.
func BenchmarkTheWorstFiles(b *testing.B) {
	var keys strings.Builder
	for i := 0; keys.Len() < fileLimit-8; i++ {
		fmt.Fprintf(&keys, "%s=1\n", strconv.FormatInt(int64(i), 36))
	}
	for name, content := range map[string]string{
		"unknown keys": keys.String(),
		"tables":       strings.Repeat("[[a]]\n", fileLimit/6),
		"one deep key": strings.Repeat("a.", fileLimit/2-4) + "b = 1",
	} {
		b.Run(name, func(b *testing.B) {
			for range b.N {
				_, unknown, err := decode([]byte(content))
				require.NoError(b, err)
				require.NotEmpty(b, unknown)
			}
		})
	}
}
