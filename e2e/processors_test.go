//go:build unix

package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/schedule/history"
)

// rememberLoad gives a command a success in which it used some processor time.
func (s sandbox) rememberLoad(command string, held, cpu time.Duration) {
	require.NoError(s.T, history.Store(s.History()).Add(history.Entry{
		Subject:   history.Identify(command, s.Dir),
		StartedAt: time.Now().Add(-24 * time.Hour),
		Held:      held,
		CPU:       cpu,
		Peak:      1 << 20,
		ExitCode:  new(int),
	}))
}

func TestSuitesThatFillTheMachineTakeTurnsAndAShortCheckDoesNot(t *testing.T) {
	const everyProcessor = 1000
	s := parallel(t)
	s.rememberLoad(holderCommand, time.Hour, everyProcessor*time.Hour)
	s.rememberLoad("echo lint", time.Second, everyProcessor*time.Second)
	s.rememberLoad("echo download", time.Hour, time.Second)
	s.rememberLoad("job test whole", time.Hour, everyProcessor*time.Hour)
	s.rememberLoad("echo unmeasured", time.Hour, 0)
	s.holding(sharing(s.wrapped()))

	s.Start(sharing(s.Command("heavy-lock", "--no-wait", "--", "echo", "lint"))).Exits(0)
	s.Start(sharing(s.Command("heavy-lock", "--no-wait", "--", "echo", "download"))).Exits(0)
	s.Start(sharing(s.Command("heavy-lock", "--no-wait", "--", "echo", "unmeasured"))).Exits(75)
	s.waiting(sharing(s.wrapped("job", "test", "part"))).Stderr.Await("processors busy, and the running commands leave too few")
}

func TestTheHistoryHasTheProcessorTimeOfChildren(t *testing.T) {
	s := parallel(t, "perl")
	s.wrap("sh", "-c", "perl -e '1 while (times)[0] + (times)[1] < 0.5'; :").Exits(0)
	require.InDelta(t, 650, *s.entries()[0].CPUMs, 200)
}
