package holding

import (
	"os"
	"slices"
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/internal/explain"
	"github.com/heavylock/heavy-lock/internal/failpoint"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/system/proc"
)

// WarnIfHung tells the run's user, once, if the hold comes to look hung while others wait.
// That is how a server that was started under the lock looks.
func (h *Hold) WarnIfHung() {
	pace := h.run.Pace
	cost := sync.OnceValue(h.cost)
	h.lockTimers.repeat(pace.HungKnown, func() time.Duration {
		ran := time.Since(h.began)
		if left := pace.HungAfter(cost().Longest) - ran; left > 0 {
			return left
		}
		failpoint.Reach(h.run.ID, "looks hung")
		if !h.othersWait() {
			return 5 * pace.Poll
		}
		h.run.Say("others are waiting for the lock, and " + explain.Hung("this command", cost().Usual(), ran))
		return never
	})
}

// cost reads what the history knows of this hold's command.
func (h *Hold) cost() history.Cost {
	key := h.run.Subject.Key
	return h.run.History().Costs(key)[key]
}

// othersWait reports whether a run is in line that could use the lock. A call or a child of a
// Go program that waits for that program's own hold does not count: it has been told why.
func (h *Hold) othersWait() bool {
	for waiter := range h.line().Waiters() {
		if !waiter.Stopped && (h.run.Caller.IsCommand() || !isOwnWork(waiter.PID)) {
			return true
		}
	}
	return false
}

func isOwnWork(pid int) bool {
	return pid == os.Getpid() || slices.Contains(slices.Collect(proc.Ancestors(pid)), os.Getpid())
}
