package holding

import (
	"errors"
	"fmt"

	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/text"
)

// ErrOutOfMemory is what every *OutOfMemoryError matches.
var ErrOutOfMemory = errors.New("the guard ended the command for lack of memory")

// ExitOutOfMemory is the exit code of a command that the guard ended. It is what a
// shell shows when the kernel has killed one for the same reason.
const ExitOutOfMemory = 137

// An OutOfMemoryError says why the guard ended a command, and what to do about it.
type OutOfMemoryError struct {
	shortage plan.Shortage
	load     plan.Load
	others   int   // how many ran beside it
	limit    int64 // the budget in force
	memory   plan.Memory
}

func (e *OutOfMemoryError) Error() string {
	expected := "the whole budget"
	if e.load.Need > 0 {
		expected = text.Size(e.load.Need)
	}
	short := "the budget of " + text.Size(e.limit) + " was used up"
	if e.shortage == plan.MachineShort {
		short = fmt.Sprintf("the machine had only %s of %s left", text.Size(e.memory.Available), text.Size(e.memory.Total))
	}
	return fmt.Sprintf("%v: it used %s and was allowed %s, and %s; %s", ErrOutOfMemory, text.Size(e.load.Use), expected, short, e.remedy())
}

func (e *OutOfMemoryError) remedy() string {
	switch {
	case e.others > 0:
		return "run it again, and it will wait for more room"
	case e.shortage == plan.BudgetShort:
		return "if it needs that much, give it a larger need with --memory, Options.Memory or the settings file"
	}
	return "free some memory, or turn the guard off with HEAVY_LOCK_GUARD=0"
}

// Unwrap returns ErrOutOfMemory.
func (e *OutOfMemoryError) Unwrap() error { return ErrOutOfMemory }

// ExitStatus is where Mage looks for an exit code.
func (e *OutOfMemoryError) ExitStatus() int { return ExitOutOfMemory }

// ExitCode is where callers of os/exec look for one.
func (e *OutOfMemoryError) ExitCode() int { return ExitOutOfMemory }
