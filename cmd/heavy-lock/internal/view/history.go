package view

import (
	"io"
	"strconv"
	"time"

	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/system/proc"
	"github.com/heavylock/heavy-lock/internal/text"
)

// History prints a row for each hold.
func History(out io.Writer, entries []history.Entry) error {
	t := newTable(out)
	zone := proc.Zone()
	t.row("STARTED", "WAITED", "HELD", "PEAK", "EXIT", "FOLDER", "COMMAND")
	for _, e := range entries {
		t.row(e.StartedAt.In(zone).Format(time.DateTime), text.Span(e.Waited), text.Span(e.Held), size(e.Peak), exitCode(e),
			text.Show(e.Cwd), text.Show(e.Command))
	}
	return t.Flush()
}

func exitCode(e history.Entry) string {
	if e.ExitCode == nil {
		return unknown
	}
	code := strconv.Itoa(*e.ExitCode)
	switch {
	case e.OutOfMemory:
		return code + "/guard"
	case e.Signalled && *e.ExitCode == 0:
		return code + "/signalled"
	}
	return code
}

type entryJSON struct {
	Command     string `json:"command"`
	Cwd         string `json:"cwd"`
	StartedAtMs int64  `json:"startedAtMs"`
	WaitedMs    int64  `json:"waitedMs"`
	HeldMs      int64  `json:"heldMs"`
	PeakBytes   *int64 `json:"peakBytes"`
	ExitCode    *int   `json:"exitCode"`
	OutOfMemory bool   `json:"outOfMemory,omitempty"`
	CPUMs       int64  `json:"cpuMs,omitempty"`
	Signalled   bool   `json:"signalled,omitempty"`
	GaveWay     bool   `json:"gaveWay,omitempty"`
}

// HistoryJSON prints an object for each hold, one a line.
func HistoryJSON(out io.Writer, entries []history.Entry) error {
	for _, e := range entries {
		doc := entryJSON{
			Command:     e.Command,
			Cwd:         e.Cwd,
			StartedAtMs: e.StartedAt.UnixMilli(),
			WaitedMs:    e.Waited.Milliseconds(),
			HeldMs:      e.Held.Milliseconds(),
			PeakBytes:   orNull(e.Peak),
			ExitCode:    e.ExitCode,
			OutOfMemory: e.OutOfMemory,
			CPUMs:       e.CPU.Milliseconds(),
			Signalled:   e.Signalled,
			GaveWay:     e.GaveWay,
		}
		if err := printJSON(out, doc); err != nil {
			return err
		}
	}
	return nil
}
