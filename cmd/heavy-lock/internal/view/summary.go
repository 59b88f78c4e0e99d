package view

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/text"
)

// A total is one command's entries together.
type total struct {
	history.Subject // of its latest entry
	history.Cost
	peak         int64
	runs, failed int
	held, caused time.Duration
}

// totals returns each command, with the one that caused most waiting first.
func totals(entries []history.Entry) []*total {
	var all []*total
	byKey := map[int64]*total{}
	for i, caused := range waitingCaused(entries) {
		e := entries[i]
		t := byKey[e.Key]
		if t == nil {
			t = &total{}
			byKey[e.Key] = t
			all = append(all, t)
		}
		t.Subject = e.Subject
		t.runs = t.runs + 1
		t.held = t.held + e.Held
		t.caused = t.caused + caused
		t.Add(e)
		t.peak = max(t.peak, e.Peak)
		if e.Failed() {
			t.failed++
		}
	}
	slices.SortStableFunc(all, func(a, b *total) int { return cmp.Or(cmp.Compare(b.caused, a.caused), cmp.Compare(b.held, a.held)) })
	return all
}

// waitingCaused charges each moment of each wait to whoever held the lock then,
// in equal parts if several did.
func waitingCaused(entries []history.Entry) []time.Duration {
	type event struct {
		ms               int64
		waiting, holding int8
		entry            int32
	}
	events := make([]event, 0, 3*len(entries))
	for i, e := range entries {
		start := e.StartedAt.UnixMilli()
		events = append(events, event{start - e.Waited.Milliseconds(), 1, 0, int32(i)},
			event{start, -1, 1, int32(i)}, event{start + e.Held.Milliseconds(), 0, -1, int32(i)})
	}
	slices.SortFunc(events, func(a, b event) int { return cmp.Compare(a.ms, b.ms) })

	caused := make([]time.Duration, len(entries))
	var waiting, holding int
	var charge time.Duration // what a hold would owe that had lasted from the start
	for i, e := range events {
		if holding > 0 {
			charge += time.Duration(e.ms-events[i-1].ms) * time.Millisecond * time.Duration(waiting) / time.Duration(holding)
		}
		waiting = waiting + int(e.waiting)
		holding = holding + int(e.holding)
		caused[e.entry] -= time.Duration(e.holding) * charge
	}
	return caused
}

// Summary prints a row for each command.
func Summary(out io.Writer, entries []history.Entry) error {
	t := newTable(out)
	t.row("RUNS", "FAILED", "USUAL", "PEAK", "OTHERS WAITED", "FOLDER", "COMMAND")
	for _, c := range totals(entries) {
		usual := unknown
		if c.Usual() > 0 {
			usual = text.Span(c.Usual())
		}
		t.row(strconv.Itoa(c.runs), strconv.Itoa(c.failed), usual, size(c.peak), text.Span(c.caused), text.Show(c.Cwd), text.Show(c.Command))
	}
	return t.Flush()
}
