// Package settings reads the variables, and values as people type them.
package settings

import (
	"fmt"
	"path/filepath"
	"strconv"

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
	EnvHistory = "HEAVY_LOCK_HISTORY"
	EnvFirst   = "HEAVY_LOCK_FIRST"
	EnvSlots   = "HEAVY_LOCK_SLOTS"
	EnvBudget  = "HEAVY_LOCK_BUDGET"
	EnvGuard   = "HEAVY_LOCK_GUARD"
)

// A BadValue is a usage error.
type BadValue struct {
	Name string // of the variable or the option
	Err  error
}

func (e *BadValue) Error() string { return e.Name + " " + e.Err.Error() }

// Settings is what the variables ask of a run. Its zero value is a run that
// is alone, and keeps no history.
type Settings struct {
	History string // an absolute folder, or "" for none
	First   bool
	Guard   bool
	Slots   int64
	Budget  int64 // bytes, or 0 to go by the machine
	Need    int64 // bytes, or 0 to go by the history
}

// BudgetOrDefault returns the budget, or 0 on a machine that does not say what it has.
func (s Settings) BudgetOrDefault() int64 {
	if s.Budget > 0 {
		return s.Budget
	}
	return memory.Total() / 4 * 3
}

// Read fails with a *BadValue.
func Read(getenv func(string) string) (s Settings, err error) {
	if typed := getenv(EnvGuard); typed != "" {
		s.Guard, err = Switch(typed)
		if err != nil {
			return s, &BadValue{EnvGuard, err}
		}
	}
	if typed := getenv(EnvSlots); typed != "" {
		s.Slots, err = strconv.ParseInt(typed, 10, 32)
		if err != nil || s.Slots < 1 {
			return s, &BadValue{EnvSlots, fmt.Errorf("takes a whole number from 1 up, not %q", typed)}
		}
	}
	if typed := getenv(EnvBudget); typed != "" {
		s.Budget, err = Size(typed)
		if err != nil {
			return s, &BadValue{EnvBudget, err}
		}
	}
	s.History, err = historyFolder(getenv)
	if err != nil {
		return s, &BadValue{EnvHistory, fmt.Errorf("takes a folder or off: %w", err)}
	}
	return s, nil
}

// historyFolder follows the XDG rules by hand: the libraries for them read the
// process's environment, and a caller may have given us another.
func historyFolder(getenv func(string) string) (string, error) {
	switch chosen, state, home := getenv(EnvHistory), getenv("XDG_STATE_HOME"), getenv(EnvHome); {
	case chosen == "off":
		return "", nil
	case chosen != "":
		folder, _ := filepath.Abs(chosen) // with no working folder, there is no history
		return folder, Unexpanded(chosen)
	case filepath.IsAbs(state):
		return filepath.Join(state, "heavy-lock"), nil
	case filepath.IsAbs(home):
		return filepath.Join(home, ".local", "state", "heavy-lock"), nil
	}
	return "", nil
}
