package forecast

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/internal/history"
	"github.com/heavylock/heavy-lock/internal/line"
	"github.com/heavylock/heavy-lock/internal/plan"
	"github.com/heavylock/heavy-lock/internal/record"
	"github.com/heavylock/heavy-lock/internal/text"
)

// Advise returns what a waiter should be told beyond rule 9, or "".
func Advise(path string, holder *record.Holder, ahead iter.Seq[line.Place], me record.Waiter, store history.Store, pace plan.Pace) string {
	o := newOutlook(holder, Running(path, holder))
	places := slices.Collect(o.waiting(ahead))
	if len(places) <= reach {
		for _, place := range places {
			o.Line = append(o.Line, placed(place))
		}
		o.Line = append(o.Line, newRow("", me))
	}
	o.recall(store)
	if hung := o.Hung(pace); hung != "" {
		return hung
	}
	o.schedule()

	parts := []string{fmt.Sprintf("%d ahead in line", len(places))}
	if len(places) <= reach && holder != nil {
		if start := o.Line[len(places)].Start; !start.At.IsZero() {
			parts = append(parts, "expected to start "+In(start.At.Sub(o.Now), start.AtLeast))
		}
	}
	if why := o.Why(); why != "" {
		parts = append(parts, why)
	}
	if len(places) == 0 && len(parts) == 1 {
		return ""
	} else if len(places) == 0 {
		parts[0] = "next in line"
	}
	return strings.Join(parts, "; ")
}

// In words a time to come, such as "in about 3m 10s".
func In(d time.Duration, atLeast bool) string {
	if atLeast {
		return "in at least " + text.Elapsed(max(d, time.Second))
	}
	return "in about " + text.Elapsed(max(d, time.Second))
}
