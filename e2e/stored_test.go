//go:build unix

package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/command/rule"
	"github.com/heavylock/heavy-lock/internal/command/shim"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// forVersions runs a test on a copy of what each of some format versions has stored.
func forVersions(t *testing.T, versions string, test func(s sandbox, version string)) {
	for _, version := range strings.Fields(versions) {
		t.Run(version, func(t *testing.T) {
			s := parallel(t)
			s.copySource("testdata/stored/"+version, ".")
			s.copySource("testdata/stored/"+version+"/history", s.History())
			test(s, version)
		})
	}
}

func TestAStoredHistoryOpensWhole(t *testing.T) {
	forVersions(t, "2 3 4", func(s sandbox, version string) {
		require.Equal(s.T, s.Read("history.json"), s.Run("heavy-lock", "--history", "--json").Stdout.String())
		summary := s.Run("heavy-lock", "--history", "--summary").Stdout.String()
		require.Regexp(s.T, `\n1 +0 .* 0\.1s .* /repos/app +sleep 0.1\n`, summary)
		require.Equal(s.T, version >= "3", strings.Contains(summary, "1 wait gave up"), summary)
		require.Equal(s.T, version >= "4", strings.Contains(summary, "(hold 2)"), summary)
	})
}

func TestAStoredSettingsFileOpensWhole(t *testing.T) {
	forVersions(t, "3 4", func(s sandbox, version string) {
		want := []string{
			"slots +4 ", "budget +12.0 GiB ", "guard +on ", "timeout +1m30s ", "history +" + s.In("history "),
			"needs +docker build: 6.0 GiB ", `needs +npm run test:e2e\*: alone `, "ok +the settings file is sound",
		}
		if version >= "4" {
			want = append(want, "idle +30s ", "steps +4 ", "needs +make <targets>: 2.0 GiB ")
		}
		doctor := s.Start(locktest.With(s.Command("heavy-lock", "--doctor"), "HEAVY_LOCK_CONFIG=config.toml", "HEAVY_LOCK_HISTORY=", "HOME="+s.Dir))
		doctor.Wait()
		for _, row := range want {
			require.Regexp(s.T, "\n"+row, doctor.Stdout.String())
		}
	})
}

func TestAStoredShimFolderKeepsItsRules(t *testing.T) {
	forVersions(t, "2 3 4", func(s sandbox, _ string) {
		// A whole build would be too large to keep, so a small file stands in for the old shim.
		const oldShim = "an earlier build"
		stored := regexp.MustCompile(`[0-9a-f]{64}`).ReplaceAllString(s.Read("shims.json"), fmt.Sprintf("%x", sha256.Sum256([]byte(oldShim))))
		s.Write("shims/.heavy-lock-shims.json", stored)
		s.Write("shims/job", oldShim)
		var before struct{ Rules []rule.Rule }
		require.NoError(s.T, json.Unmarshal([]byte(stored), &before))

		s.Run("heavy-lock", "--shim", "shims")
		var after shim.Contents
		require.NoError(s.T, json.Unmarshal([]byte(s.Read("shims/.heavy-lock-shims.json")), &after))
		require.Subset(s.T, after.AllRules(), before.Rules)
		held := len(s.entries())
		s.Run(s.In("shims/job"), "note:a")
		s.Run(s.In("shims/job"), "note:b")
		require.Len(s.T, s.entries(), held+1)
	})
}
