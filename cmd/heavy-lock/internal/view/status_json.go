package view

import (
	"io"

	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/status"
)

// Scripts rely on these keys, so they are only ever added to.

type statusJSON struct {
	Path    string        `json:"path"`
	Holder  *holderJSON   `json:"holder"`
	Waiters []waiterJSON  `json:"waiters"`
	Running []runningJSON `json:"running"`
	GaveWay []runningJSON `json:"gaveWay,omitempty"`
}

type holderJSON struct {
	ID               string `json:"id"`
	PID              int    `json:"pid"`
	ProcessStartedAt string `json:"processStartedAt"`
	Command          string `json:"command"`
	Cwd              string `json:"cwd"`
	StartedAtMs      int64  `json:"startedAtMs"`
	OtherNamespace   bool   `json:"otherNamespace,omitempty"`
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
func StatusJSON(out io.Writer, seen status.Status) error {
	doc := statusJSON{Path: seen.Path, Waiters: []waiterJSON{}, Running: []runningJSON{}}
	if h := seen.Holder; h != nil {
		doc.Holder = &holderJSON{
			ID:               h.ID,
			PID:              h.PID,
			ProcessStartedAt: h.ProcessStartedAt,
			Command:          h.Command,
			Cwd:              h.Cwd,
			StartedAtMs:      h.StartedAt.UnixMilli(),
			OtherNamespace:   seen.ForeignHolder,
		}
	}
	for _, row := range seen.Line {
		doc.Waiters = append(doc.Waiters, newWaiterJSON(row))
	}
	for _, row := range seen.Running {
		doc.Running = append(doc.Running, newRunningJSON(row))
	}
	for _, row := range seen.GaveWay {
		doc.GaveWay = append(doc.GaveWay, newRunningJSON(row))
	}
	return printJSON(out, doc)
}

func newWaiterJSON(row forecast.Row) waiterJSON {
	doc := waiterJSON{
		PID:            row.PID,
		Command:        row.Command,
		Cwd:            row.Cwd,
		WaitingSinceMs: row.Since.UnixMilli(),
		NeedBytes:      orNull(row.Job.Need),
		OtherNamespace: row.Terms.Foreign(),
	}
	if !row.Start.AtLeast { // a bound would be taken for an estimate
		doc.ExpectedStartMs = millisOrNull(row.Start.At)
	}
	return doc
}

func newRunningJSON(row forecast.Row) runningJSON {
	return runningJSON{
		PID:            row.PID,
		Command:        row.Command,
		Cwd:            row.Cwd,
		StartedAtMs:    row.Since.UnixMilli(),
		ExpectedEndMs:  millisOrNull(row.ExpectedEnd()),
		MemoryBytes:    orNull(row.Job.Use),
		NeedBytes:      orNull(row.Job.Need),
		OtherNamespace: row.Terms.Foreign(),
	}
}
