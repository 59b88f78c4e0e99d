package holding

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/heavylock/heavy-lock/internal/lock/steps"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/system/proc"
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
	limit    int64 // the budget, or a given need that raised it
	memory   plan.Memory

	alone     bool // no other run was the cause
	gaveWay   bool // it had no lock any more
	needGrows bool // its next run will wait for more room
	workers   int  // how many large processes it had, if none had half of its use
	steps     int  // how many steps were at work, of those that had a large process
	caller    request.Caller
}

// explain returns the verdict on a hold that a situation names, whose work is in a sample.
func (g *guard) explain(seen situation, s sample) *OutOfMemoryError {
	run := g.hold.run
	load := seen.loads[seen.self]
	_, shortage := plan.Evict(seen.loads, seen.memory)
	learns := run.History() != "" && !run.Note.Terms.NeedGiven
	verdict := &OutOfMemoryError{
		shortage:  shortage,
		load:      load,
		gaveWay:   seen.gaveWay,
		limit:     seen.memory.Limit(seen.loads),
		memory:    seen.memory,
		alone:     !seen.sharesBudget() || seen.exceedsByItself(),
		needGrows: learns && history.NeedAfterGuard(load.Use, run.Settings.Budget) > run.Note.Terms.Need,
		caller:    run.Caller,
	}
	large, largest := g.largeProcesses(s)
	verdict.steps = stepsOf(large, run.ID)
	if 2*largest < load.Use {
		verdict.workers = len(large)
	}
	return verdict
}

// largeProcesses returns the pids that have at least a quarter of what the largest has.
func (g *guard) largeProcesses(s sample) (pids []int, largest int64) {
	sizes := map[int]int64{}
	for _, p := range s.parts {
		if p.kind != programPart {
			maps.Copy(sizes, g.meter.Sizes(p.tree))
		}
	}
	for _, size := range sizes {
		largest = max(largest, size)
	}
	maps.DeleteFunc(sizes, func(_ int, size int64) bool { return size < largest/4 })
	return slices.Collect(maps.Keys(sizes)), largest
}

// stepsOf returns how many steps of the run with an id some processes work for. Each
// has its step in its environment, whether or not the steps take turns.
func stepsOf(pids []int, run string) int {
	var chains []steps.Chain
	for _, pid := range pids {
		getenv, _ := proc.Getenv(pid)
		if address := steps.ParseAddress(getenv(settings.EnvRun)); address.Run == run {
			chains = append(chains, address.Chain)
		}
	}
	return len(steps.AtWork(chains))
}

// Error says "at least", since the command was cut short.
func (e *OutOfMemoryError) Error() string {
	return fmt.Sprintf("%v: it used at least %s%s; %s", ErrOutOfMemory, text.Size(e.load.Use), e.cause(), e.advice())
}

// cause follows the use. It names the hold's need only where that was a cause.
func (e *OutOfMemoryError) cause() string {
	allowed := ""
	if !e.alone && e.load.Use > e.load.Need {
		allowed = " and was allowed " + text.Size(e.load.Need)
	}
	switch {
	case e.shortage == plan.BudgetShort && e.alone && e.load.NeedGiven && e.load.Need > e.memory.Budget:
		return " and was allowed " + text.Size(e.load.Need)
	case e.shortage == plan.BudgetShort:
		return allowed + ", and the budget of " + text.Size(e.limit) + " was used up"
	case e.memory.Available == 0:
		return allowed + ", and the machine's memory pressure was critical"
	}
	return fmt.Sprintf("%s, and the machine had only %s of %s left", allowed, text.Size(e.memory.Left()), text.Size(e.memory.Total))
}

// advice is what will work for this run, in the form that its caller can use.
func (e *OutOfMemoryError) advice() string {
	const roundTo = 64
	mebibytes := (2*e.load.Use>>20/roundTo + 1) * roundTo // nobody knows how far it would have gone
	switch {
	case e.gaveWay && e.shortage == plan.MachineShort:
		return "it had given way, and grew without the lock; so that it keeps the lock, " + e.caller.HowToAllow(mebibytes)
	case !e.alone && e.needGrows:
		return "run it again, and it will wait for more room"
	case !e.alone:
		return e.caller.HowToMakeRoom(mebibytes)
	case e.steps > 1:
		return fmt.Sprintf("it had %d steps at work, so run it with %s", e.steps, e.caller.StepsOption(e.steps/2))
	case e.workers > 1:
		return fmt.Sprintf("it had %d large processes, so run it with fewer workers, such as %d", e.workers, e.workers/2)
	case e.shortage == plan.BudgetShort:
		return "if it needs that much, " + e.caller.HowToAllow(mebibytes)
	}
	return "free some memory, or turn the guard off with HEAVY_LOCK_GUARD=0"
}

// Unwrap returns ErrOutOfMemory.
func (e *OutOfMemoryError) Unwrap() error { return ErrOutOfMemory }

// ExitStatus is where Mage looks for an exit code.
func (e *OutOfMemoryError) ExitStatus() int { return ExitOutOfMemory }

// ExitCode is where callers of os/exec look for one.
func (e *OutOfMemoryError) ExitCode() int { return ExitOutOfMemory }
