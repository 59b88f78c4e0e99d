package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/text"
)

func printStatus(out io.Writer, asJSON bool) error {
	status, err := heavylock.Inspect(context.Background(), heavylock.Options{})
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(out, status)
	}
	return printTable(out, status, time.Now())
}

func printTable(out io.Writer, status heavylock.Status, now time.Time) error {
	state := "free"
	if status.Holder != nil {
		state = "held"
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s: %s\n", text.Escape(status.Path), state)
	if status.Holder != nil || len(status.Waiters) > 0 {
		fmt.Fprintln(table, "PLACE\tPID\tFOR\tFOLDER\tCOMMAND")
	}
	row := func(place string, pid int, since time.Time, cwd, command string) {
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\n", place, pid, text.Elapsed(now.Sub(since)), text.Show(cwd), text.Show(command))
	}
	if h := status.Holder; h != nil {
		row("holder", h.PID, h.StartedAt, h.Cwd, h.Command)
	}
	for i, w := range status.Waiters {
		row(strconv.Itoa(i+1), w.PID, w.Since, w.Cwd, w.Command)
	}
	return table.Flush()
}

type statusJSON struct {
	Path    string       `json:"path"`
	Holder  *holderJSON  `json:"holder"`
	Waiters []waiterJSON `json:"waiters"`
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
	PID            int    `json:"pid"`
	Command        string `json:"command"`
	Cwd            string `json:"cwd"`
	WaitingSinceMs int64  `json:"waitingSinceMs"`
}

func printJSON(out io.Writer, status heavylock.Status) error {
	doc := statusJSON{Path: status.Path, Waiters: []waiterJSON{}}
	if h := status.Holder; h != nil {
		doc.Holder = &holderJSON{h.ID, h.PID, h.ProcessStartedAt, h.Command, h.Cwd, h.StartedAt.UnixMilli()}
	}
	for _, w := range status.Waiters {
		doc.Waiters = append(doc.Waiters, waiterJSON{w.PID, w.Command, w.Cwd, w.Since.UnixMilli()})
	}
	var encoded, safe strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(doc); err != nil {
		return err
	}
	// JSON lets through some characters that a terminal acts on.
	for _, r := range encoded.String() {
		if r != '\n' && text.Unsafe(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	_, err := io.WriteString(out, safe.String())
	return err
}
