package holding

import (
	"fmt"
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/text"
)

// WarnIfHung tells the run's user, once, if the hold comes to look hung while others wait.
// That is how a server that was started under the lock looks.
func (h *Hold) WarnIfHung() {
	pace := h.config.Pace
	cost := sync.OnceValue(h.cost)
	h.timers.repeat(pace.HungKnown, func() time.Duration {
		ran := time.Since(h.began)
		if left := pace.HungAfter(cost().Longest) - ran; left > 0 {
			return left
		}
		if !h.othersWait() {
			return 5 * pace.Poll
		}
		h.config.Say("others are waiting for the lock, and " + DescribeHung("this command", cost().Usual(), ran))
		return never
	})
}

// cost reads what the history knows of this hold's command.
func (h *Hold) cost() history.Cost {
	key := h.config.Subject.Key
	return h.config.History.Costs(key)[key]
}

func (h *Hold) othersWait() bool {
	for range h.line().Waiters() {
		return true
	}
	return false
}

// DescribeHung words the suspicion that a hold will never end. usual is 0 for a
// command that has never succeeded.
func DescribeHung(who string, usual, ran time.Duration) string {
	if usual == 0 {
		return fmt.Sprintf("%s has no success on record and has run for %s; it may be hung", who, text.Elapsed(ran))
	}
	return fmt.Sprintf("%s usually takes %s and has run for %s; it may be hung",
		who, text.Elapsed(max(usual, time.Second)), text.Elapsed(ran))
}
