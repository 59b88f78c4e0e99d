package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/heavylock/heavy-lock/cmd/heavy-lock/internal/view"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/status"
)

func showStatus(inv invocation) error {
	seen, err := status.Inspect(context.Background(), request.Options{})
	if err != nil {
		return err
	}
	warn(seen.Warnings)
	out := bufio.NewWriter(os.Stdout)
	if inv.has("json") {
		return cmp.Or(view.StatusJSON(out, seen), out.Flush())
	}
	return cmp.Or(view.Status(out, seen), out.Flush())
}

func showHistory(inv invocation) error {
	policy, err := settings.Read(os.Getenv)
	if err != nil {
		return err
	}
	warn(policy.Warnings)
	store := history.Store(policy.History)
	if store == "" {
		return fmt.Errorf("no history is kept: %s or the settings file turns it off, or there is no home folder", settings.EnvHistory)
	}
	entries, readErr := store.Entries()
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	if err := cmp.Or(printHistory(out, inv, entries, policy), out.Flush()); err != nil {
		return err
	}
	if readErr != nil {
		return fmt.Errorf("cannot read the history: %w", readErr)
	}
	if err := store.Probe(); err != nil {
		say("new holds are not being remembered: %v; fix that, or set %s to another folder", err, settings.EnvHistory)
	}
	return nil
}

// printHistory prints the whole history, or its end, in the form that the flags choose.
func printHistory(out io.Writer, inv invocation, entries []history.Entry, policy settings.Policy) error {
	var since time.Time
	if inv.has("since") {
		since = time.Now().Add(-inv.since)
	}
	if inv.has("summary") {
		summary := history.Summarise(entries, history.Store(policy.History).Waits(), present(), since, policy.BudgetOrDefault())
		if inv.has("json") {
			return view.SummaryJSON(out, summary, policy.Needs)
		}
		return view.Summary(out, summary, policy.Needs)
	}
	entries = slices.DeleteFunc(entries, func(e history.Entry) bool { return e.EndedAt().Before(since) })
	switch {
	case inv.has("json"):
		return view.HistoryJSON(out, entries)
	case inv.has("svg"):
		return view.SVG(out, entries)
	}
	return view.History(out, entries)
}

// present returns the runs that have the lock or wait for it, or none if it cannot be read.
func present() (runs history.Present) {
	seen, err := status.Inspect(context.Background(), request.Options{})
	if err != nil {
		return runs
	}
	subjectOf := func(row forecast.Row) history.Subject {
		subject := history.Identify(row.Command, row.Cwd)
		subject.Key = cmp.Or(row.Terms.Key, subject.Key)
		return subject
	}
	for _, row := range seen.Running {
		runs.Running = append(runs.Running, history.Entry{Subject: subjectOf(row), StartedAt: row.Since, Held: max(0, seen.Now.Sub(row.Since))})
	}
	for _, row := range seen.Line {
		runs.Waiting = append(runs.Waiting, history.Entry{Subject: subjectOf(row), StartedAt: seen.Now, Waited: max(0, seen.Now.Sub(row.Since))})
	}
	return runs
}

func warn(warnings []string) {
	for _, warning := range warnings {
		say("%s", warning)
	}
}
