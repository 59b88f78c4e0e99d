package holding

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/schedule/plan"
)

func TestAGuardThatCanDoNothingDoesNotSpin(t *testing.T) {
	require.Equal(t, 5*time.Millisecond, guardPause(-1, 0, 10))
	require.Equal(t, 200*time.Millisecond, guardPause(-1, time.Second, 10))
}

func TestTheLineNamesOnlyWhatWasTheCause(t *testing.T) {
	full := plan.Memory{Machine: plan.Machine{Total: 1 << 30, Available: 90 << 20}}
	pressed := plan.Memory{Machine: plan.Machine{Total: 1 << 30, Pressure: plan.Critical}}
	within := plan.Load{Use: 301 << 20, Need: 827 << 20}
	for want, verdict := range map[string]OutOfMemoryError{
		"301 MiB, and the machine had only 90 MiB of 1.0 GiB left; run it again, and it will wait for more room": {
			shortage: plan.MachineShort, load: within, memory: full, needGrows: true,
		},
		"301 MiB, and the machine's memory pressure was critical; free some memory, or turn the guard off with HEAVY_LOCK_GUARD=0": {
			shortage: plan.MachineShort, load: within, memory: pressed, alone: true,
		},
	} {
		require.EqualError(t, &verdict, "the guard ended the command for lack of memory: it used at least "+want)
	}
}
