package forecast

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/heavylock/heavy-lock/internal/history"
	"github.com/heavylock/heavy-lock/internal/line"
	"github.com/heavylock/heavy-lock/internal/plan"
	"github.com/heavylock/heavy-lock/internal/record"
	"github.com/heavylock/heavy-lock/internal/report"
	"github.com/heavylock/heavy-lock/internal/text"
)

// Advise returns what a waiter should be told beyond rule 9, or "".
func Advise(holder *record.Holder, ahead iter.Seq[line.Place], me record.Waiter, store history.Store, pace plan.Pace) string {
	places := slices.Collect(ahead)
	var rows []Row
	if len(places) <= Reach {
		rows = append(Rows(slices.Values(places)), Row{Waiter: me})
	}
	o := Survey(holder, rows, store)
	if hung := o.Hung(pace); hung != "" {
		return hung
	}
	place := fmt.Sprintf("%d ahead in line", len(places))
	if len(places) == 0 {
		place = "next in line"
	}
	switch {
	case rows != nil && holder != nil && !rows[len(rows)-1].Start.At.IsZero():
		return place + "; expected to start " + In(rows[len(rows)-1].Start.At.Sub(o.Now), rows[len(rows)-1].Start.AtLeast)
	case len(places) > 0:
		return place
	}
	return ""
}

// In words a time to come, such as "in about 3m 10s".
func In(d time.Duration, atLeast bool) string {
	if atLeast {
		return "in at least " + text.Elapsed(max(d, time.Second))
	}
	return "in about " + text.Elapsed(max(d, time.Second))
}

// Hung returns a warning if a hold looks hung, or "".
func (o Outlook) Hung(pace plan.Pace) string {
	for _, row := range o.Running {
		if ran := o.Now.Sub(row.Since); ran >= pace.HungAfter(row.Plan.Longest) {
			return report.Hung("the holder", row.Plan.Usual, ran)
		}
	}
	return ""
}
