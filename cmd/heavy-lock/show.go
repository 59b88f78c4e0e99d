package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/heavylock/heavy-lock/cmd/heavy-lock/internal/view"
	"github.com/heavylock/heavy-lock/internal/acquire"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/settings"
)

func showStatus(inv invocation) error {
	status, err := acquire.Inspect(context.Background(), acquire.Options{})
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	if inv.has("json") {
		return cmp.Or(view.StatusJSON(out, status), out.Flush())
	}
	return cmp.Or(view.Status(out, status), out.Flush())
}

func showHistory(inv invocation) error {
	chosen, err := settings.Read(os.Getenv)
	if err != nil {
		return err
	}
	store := history.Store(chosen.History)
	if store == "" {
		return fmt.Errorf("no history is kept: %s is off, or there is no home folder", settings.EnvHistory)
	}
	entries, readErr := store.Entries()
	if inv.has("since") {
		since := time.Now().Add(-inv.since)
		entries = slices.DeleteFunc(entries, func(e history.Entry) bool { return e.StartedAt.Add(e.Held).Before(since) })
	}

	show := view.History
	switch {
	case inv.has("json"):
		show = view.HistoryJSON
	case inv.has("summary"):
		show = view.Summary
	case inv.has("svg"):
		show = view.SVG
	}
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	if err := cmp.Or(show(out, entries), out.Flush()); err != nil {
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
