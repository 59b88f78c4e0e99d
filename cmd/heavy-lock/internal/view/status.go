package view

import (
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/status"
	"github.com/heavylock/heavy-lock/internal/text"
)

// Status prints the holder and the line for people.
func Status(out io.Writer, seen status.Status) error {
	state := "free"
	if seen.Holder != nil {
		state = "held"
	}
	t := newTable(out)
	t.row(text.Escape(seen.Path) + ": " + state)
	everyone := slices.Concat(seen.Running, seen.Line, seen.GaveWay)
	if len(everyone) > 0 {
		t.row("PLACE", "PID", "FOR", "EXPECTED", "MEMORY", "NEED", "FOLDER", "COMMAND")
	}
	printRow := func(place string, row forecast.Row, expected string) {
		t.row(place, pidCell(row), text.Elapsed(seen.Now.Sub(row.Since)), expected,
			size(row.Job.Use), size(row.Job.Need), text.Show(row.Cwd), text.Show(row.Command))
	}
	for _, row := range seen.Running {
		printRow("holder", row, endCell(row, seen.Now))
	}
	for i, row := range seen.Line {
		printRow(strconv.Itoa(i+1), row, startCell(row, seen.Now))
	}
	for _, row := range seen.GaveWay {
		printRow("gave way", row, unknown)
	}
	if slices.ContainsFunc(everyone, func(row forecast.Row) bool { return row.Terms.Foreign() }) {
		t.row("* a pid from another pid namespace, such as a sandbox's: it names another process here")
	}
	for _, remark := range seen.Remarks {
		t.row(text.Escape(remark))
	}
	return t.Flush()
}

func pidCell(row forecast.Row) string {
	if row.Terms.Foreign() {
		return strconv.Itoa(row.PID) + "*"
	}
	return strconv.Itoa(row.PID)
}

func endCell(row forecast.Row, now time.Time) string {
	end := row.ExpectedEnd()
	switch {
	case end.IsZero():
		return unknown
	case end.After(now):
		return "ends " + text.In(end.Sub(now), false)
	}
	return "overdue by " + text.Elapsed(now.Sub(end))
}

func startCell(row forecast.Row, now time.Time) string {
	if row.Start.At.IsZero() {
		return unknown
	}
	return "starts " + text.In(row.Start.At.Sub(now), row.Start.AtLeast)
}
