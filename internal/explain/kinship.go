package explain

import (
	"fmt"

	"github.com/heavylock/heavy-lock/internal/lock/record"
)

// Kinship is how a waiter is related to the runs that have the lock. A waiter that is part of
// the holder's own work, but could not join its hold, may wait for ever.
type Kinship struct {
	OwnProcess   bool         // the waiter's own process has the lock
	Ancestor     *record.Note // the ancestor of that process that has the lock, if any
	WaiterIsMage bool         // the waiter is one of the Mage helpers
}

// isUrgent reports whether the hint is worth giving at once. A wait for a heavy-lock that is an
// ancestor may still be a short and sound one.
func (k Kinship) isUrgent() bool {
	return k.OwnProcess || k.Ancestor != nil && k.Ancestor.Terms.InProgram
}

// Hint explains the wait, and names the way out. It returns "" if the runs are not related.
func (k Kinship) Hint() string {
	switch {
	case k.OwnProcess && k.WaiterIsMage:
		return "this Mage process has the lock itself, through the package heavylock, and this call waits for that hold to end; " +
			"if the call is inside it, that is never: use magehelpers.Do in place of heavylock.Do"
	case k.OwnProcess:
		return "this call's own process has the lock, and the call waits for that hold to end; if the call is inside it, that is never: " +
			"give the call the context that heavylock.Do passes on, or one from heavylock.NewContext"
	case k.Ancestor != nil && k.Ancestor.Terms.InProgram:
		return fmt.Sprintf("the Go program that started this run, pid %d, has the lock in its own process; if it waits for this run, that never ends: "+
			"add Hold.Env to this run's environment, or start it with heavylock.Run and the hold's context, or in Mage with RunLocked", k.Ancestor.PID)
	case k.Ancestor != nil:
		return fmt.Sprintf("the holder, pid %d, is an ancestor of this run, so the wait may never end: "+
			"pass HEAVY_PROCESS_LOCK, HEAVY_PROCESS_LOCK_ID and HEAVY_LOCK_RUN through the tools between them "+
			"(env -i, sudo and Turborepo's strict mode drop them), "+
			"or start this run after the hold begins", k.Ancestor.PID)
	}
	return ""
}
