package view

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/text"
)

// Summary prints a row for each command, and a line of totals. needs are those of the
// settings file.
func Summary(out io.Writer, summary history.Summary, needs settings.Needs) error {
	t := newTable(out)
	t.row("RUNS", "FAILED", "CUT SHORT", "USUAL", "PEAK", "NEED", "OTHERS WAITED", "FOLDER", "COMMAND")
	var all history.Total
	for _, c := range summary.Commands {
		need := presentNeed(c, needs)
		needCell := size(need.Bytes)
		if need.Alone {
			needCell = "alone"
		}
		t.row(strconv.Itoa(c.Runs), strconv.Itoa(c.Failed), strconv.Itoa(c.CutShort), span(c.Usual), size(c.Peak), needCell, text.Span(c.OthersWaited),
			text.Show(c.MainFolder()), text.Show(c.Command)+holdSuffix(c.Hold))
		all.Runs += c.Runs
		all.Failed += c.Failed
		all.CutShort += c.CutShort
		all.Held += c.Held
		all.OthersWaited += c.OthersWaited
	}
	t.row(fmt.Sprintf("total: %s, %d failed, %d cut short, held for %s; others waited %s, and %s gave up",
		count(all.Runs, "run"), all.Failed, all.CutShort, text.Span(all.Held), text.Span(all.OthersWaited), count(summary.GaveUp, "wait")))

	for _, c := range summary.Commands {
		if state := stateOf(c); state != "" {
			t.row(fmt.Sprintf("`%s` in %s: %s", text.Show(c.Command), text.Show(c.MainFolder()), state))
		}
	}
	return t.Flush()
}

// stateOf says what a row's figures do not, or returns "".
func stateOf(c *history.Total) string {
	var parts []string
	if c.Running > 0 {
		parts = append(parts, fmt.Sprint(c.Running, " running now"))
	}
	if c.Waiting > 0 {
		parts = append(parts, fmt.Sprint(c.Waiting, " waiting now"))
	}
	if c.NeverSucceeded {
		parts = append(parts, "it has never succeeded, so its cost is not known")
	}
	return strings.Join(parts, "; ")
}

// holdSuffix tells the later holds of one Mage process from its first.
func holdSuffix(hold int) string {
	if hold == 0 {
		return ""
	}
	return fmt.Sprintf(" (hold %d)", hold)
}

// presentNeed is what the settings file asks for a command, or else what the history does.
func presentNeed(c *history.Total, needs settings.Needs) settings.Need {
	if need := needs.For(strings.Fields(c.Command)); need.Rule != nil {
		return need
	}
	return settings.Need{Bytes: c.Need}
}

func span(d time.Duration) string {
	if d == 0 {
		return unknown
	}
	return text.Span(d)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

type totalJSON struct {
	Command        string `json:"command"`
	Folder         string `json:"folder"`
	Runs           int    `json:"runs"`
	Failed         int    `json:"failed"`
	UsualMs        *int64 `json:"usualMs"`
	PeakBytes      *int64 `json:"peakBytes"`
	NeedBytes      *int64 `json:"needBytes"`
	OthersWaitedMs int64  `json:"othersWaitedMs"`
	Hold           int    `json:"hold,omitempty"`
	CutShort       int    `json:"cutShort"`
	Running        int    `json:"running"`
	Waiting        int    `json:"waiting"`
	NeverSucceeded bool   `json:"neverSucceeded"`
}

// SummaryJSON prints an object for each command, one a line.
func SummaryJSON(out io.Writer, summary history.Summary, needs settings.Needs) error {
	for _, c := range summary.Commands {
		doc := totalJSON{
			Command:        c.Command,
			Folder:         c.MainFolder(),
			Runs:           c.Runs,
			Failed:         c.Failed,
			UsualMs:        orNull(c.Usual.Milliseconds()),
			PeakBytes:      orNull(c.Peak),
			NeedBytes:      orNull(presentNeed(c, needs).Bytes),
			OthersWaitedMs: c.OthersWaited.Milliseconds(),
			Hold:           c.Hold,
			CutShort:       c.CutShort,
			Running:        c.Running,
			Waiting:        c.Waiting,
			NeverSucceeded: c.NeverSucceeded,
		}
		if err := printJSON(out, doc); err != nil {
			return err
		}
	}
	return nil
}
