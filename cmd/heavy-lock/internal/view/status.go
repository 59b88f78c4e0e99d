package view

import (
	"io"
	"strconv"
	"time"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/forecast"
	"github.com/heavylock/heavy-lock/internal/text"
)

// Status prints the holder and the line for people.
func Status(out io.Writer, status heavylock.Status, now time.Time) error {
	state := "free"
	if status.Holder != nil {
		state = "held"
	}
	t := newTable(out)
	t.row(text.Escape(status.Path) + ": " + state)
	if len(status.Running)+len(status.Waiters) > 0 {
		t.row("PLACE", "PID", "FOR", "EXPECTED", "MEMORY", "NEED", "FOLDER", "COMMAND")
	}
	var footnote []string
	pid := func(n int, otherNamespace bool) string {
		if !otherNamespace {
			return strconv.Itoa(n)
		}
		footnote = []string{"* a pid from another pid namespace, such as a sandbox's: it names another process here"}
		return strconv.Itoa(n) + "*"
	}
	for _, r := range status.Running {
		expected := unknown
		if r.ExpectedEnd.After(now) {
			expected = "ends " + forecast.In(r.ExpectedEnd.Sub(now), false)
		} else if !r.ExpectedEnd.IsZero() {
			expected = "overdue by " + text.Elapsed(now.Sub(r.ExpectedEnd))
		}
		t.row("holder", pid(r.PID, r.OtherNamespace), text.Elapsed(now.Sub(r.StartedAt)), expected,
			size(r.MemoryBytes), size(r.NeedBytes), text.Show(r.Cwd), text.Show(r.Command))
	}
	for i, w := range status.Waiters {
		expected := unknown
		if !w.ExpectedStart.IsZero() {
			expected = "starts " + forecast.In(w.ExpectedStart.Sub(now), w.AtLeast)
		}
		t.row(strconv.Itoa(i+1), pid(w.PID, w.OtherNamespace), text.Elapsed(now.Sub(w.Since)), expected,
			unknown, size(w.NeedBytes), text.Show(w.Cwd), text.Show(w.Command))
	}
	for _, note := range append(footnote, status.Notes...) {
		t.row(text.Escape(note))
	}
	return t.Flush()
}

type statusJSON struct {
	Path    string        `json:"path"`
	Holder  *holderJSON   `json:"holder"`
	Waiters []waiterJSON  `json:"waiters"`
	Running []runningJSON `json:"running"`
}

type holderJSON struct {
	ID               string `json:"id"`
	PID              int    `json:"pid"`
	ProcessStartedAt string `json:"processStartedAt"`
	Command          string `json:"command"`
	Cwd              string `json:"cwd"`
	StartedAtMs      int64  `json:"startedAtMs"`
}

type waiterJSON struct {
	PID             int    `json:"pid"`
	Command         string `json:"command"`
	Cwd             string `json:"cwd"`
	WaitingSinceMs  int64  `json:"waitingSinceMs"`
	ExpectedStartMs *int64 `json:"expectedStartMs"`
	NeedBytes       *int64 `json:"needBytes"`
	OtherNamespace  bool   `json:"otherNamespace,omitempty"`
}

type runningJSON struct {
	PID            int    `json:"pid"`
	Command        string `json:"command"`
	Cwd            string `json:"cwd"`
	StartedAtMs    int64  `json:"startedAtMs"`
	ExpectedEndMs  *int64 `json:"expectedEndMs"`
	MemoryBytes    *int64 `json:"memoryBytes"`
	NeedBytes      *int64 `json:"needBytes"`
	OtherNamespace bool   `json:"otherNamespace,omitempty"`
}

// StatusJSON prints the holder and the line for programs.
func StatusJSON(out io.Writer, status heavylock.Status) error {
	doc := statusJSON{Path: status.Path, Waiters: []waiterJSON{}, Running: []runningJSON{}}
	if h := status.Holder; h != nil {
		doc.Holder = &holderJSON{h.ID, h.PID, h.ProcessStartedAt, h.Command, h.Cwd, h.StartedAt.UnixMilli()}
	}
	for _, w := range status.Waiters {
		if w.AtLeast { // a bound would be taken for an estimate
			w.ExpectedStart = time.Time{}
		}
		doc.Waiters = append(doc.Waiters, waiterJSON{w.PID, w.Command, w.Cwd, w.Since.UnixMilli(), millisOrNull(w.ExpectedStart), orNull(w.NeedBytes), w.OtherNamespace})
	}
	for _, r := range status.Running {
		doc.Running = append(doc.Running, runningJSON{
			r.PID, r.Command, r.Cwd, r.StartedAt.UnixMilli(), millisOrNull(r.ExpectedEnd), orNull(r.MemoryBytes), orNull(r.NeedBytes), r.OtherNamespace,
		})
	}
	return printJSON(out, doc)
}
