// Package settings reads what the user has asked of every run: the variables, and
// under them the settings file. docs/reference.md is the user's side of it.
package settings

import (
	"time"

	"github.com/heavylock/heavy-lock/internal/system/memory"
)

// The variables of the protocol, which other implementations read too.
const (
	EnvPath = "HEAVY_PROCESS_LOCK"
	EnvID   = "HEAVY_PROCESS_LOCK_ID"
	EnvCI   = "CI"
)

// The variables of this implementation.
const (
	EnvConfig  = "HEAVY_LOCK_CONFIG"
	EnvHistory = "HEAVY_LOCK_HISTORY"
	EnvFirst   = "HEAVY_LOCK_FIRST"
	EnvSlots   = "HEAVY_LOCK_SLOTS"
	EnvBudget  = "HEAVY_LOCK_BUDGET"
	EnvGuard   = "HEAVY_LOCK_GUARD"
	EnvTimeout = "HEAVY_LOCK_TIMEOUT"
	EnvIdle    = "HEAVY_LOCK_IDLE"
	EnvSteps   = "HEAVY_LOCK_STEPS"
	// EnvRun is not for users to set. It gives a command its steps.Address.
	EnvRun = "HEAVY_LOCK_RUN"
)

// A BadValue is a usage error.
type BadValue struct {
	Name string // of the variable or the option, or the file and its key
	Err  error
}

func (e *BadValue) Error() string { return e.Name + " " + e.Err.Error() }

// Settings is what the file and the variables ask of every run. Its zero value is a run that is alone, is not
// guarded, waits for as long as it takes, and keeps no history.
type Settings struct {
	History string // an absolute folder, or "" for none
	Guard   bool
	Slots   int64
	Budget  int64          // bytes, or 0 to go by the machine
	Timeout *time.Duration // the longest that the command waits; nil for no limit
	Idle    time.Duration  // after which an idle command gives way; 0 for never
	Steps   int            // how many of its steps may work at once; 0 if not set, or StepsOff
}

// BudgetOrDefault returns the budget, or 0 on a machine that does not say what it has.
func (s Settings) BudgetOrDefault() int64 {
	if s.Budget > 0 {
		return s.Budget
	}
	return memory.Total() / 4 * 3
}
