//go:build unix

package e2e

import (
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

func TestASecretIsNeitherPrintedNorStored(t *testing.T) {
	withOneSlotAndFour(t, func(s sandbox, slots func(*exec.Cmd) *exec.Cmd) {
		secret := func(value string) *exec.Cmd { return slots(s.wrapped("env", "NPM_TOKEN="+value)) }
		holder := s.holding(secret("hunter2 hunter3"))
		require.Contains(s.T, s.Read(s.Path), "NPM_TOKEN=hunter2 hunter3 sh", "the lock file stays exact")
		next := secret("hunter4")
		next.Args = append(next.Args, "sh", "-c", "echo held; exec cat")
		waiter := s.waiting(next)

		seen := s.status() + s.Run("heavy-lock", "--status", "--json").Stdout.String() +
			s.Start(s.Command("heavy-lock", "--no-wait", "--", "true")).Exits(75).Stderr.String()
		holder.Finish()
		seen += waiter.Finish().Stderr.String() + s.wrap("NPM_TOKEN=hunter5", "true").Exits(127).Stderr.String()
		seen += s.Read(s.History()+"/holds.jsonl") + s.Run("heavy-lock", "--history", "--svg").Stdout.String()
		require.NotContains(s.T, seen, "hunter")
		require.Contains(s.T, waiter.Stderr.String(), "running `env NPM_TOKEN=*** sh -c")
		require.Regexp(s.T, `\n2 .* env NPM_TOKEN=\*\*\* sh`, s.Run("heavy-lock", "--history", "--summary").Stdout.String(), "a new token makes no new command")
	})
}

func TestOthersSecretsAreMaskedWhenTheyAreShown(t *testing.T) {
	s := parallel(t)
	s.remember("deploy --token hunter2", time.Second, 0)
	s.Write(s.Path, locktest.Record(t, "peer", s.Sleeper().PID, "deploy --token hunter2", time.Now()))
	for _, seen := range []string{s.waiting(s.wrapped("true")).Stderr.String(), s.status(), s.Run("heavy-lock", "--history").Stdout.String()} {
		require.Contains(t, seen, "deploy --token ***")
		require.NotContains(t, seen, "hunter")
	}
}
