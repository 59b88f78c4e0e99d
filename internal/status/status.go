// Package status looks at the lock and its line, for --status and heavylock.Inspect.
package status

import (
	"context"
	"slices"

	"github.com/heavylock/heavy-lock/internal/acquire"
	"github.com/heavylock/heavy-lock/internal/explain"
	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// Status is the lock and its line at one moment.
type Status struct {
	*forecast.Forecast
	Path   string
	Holder *record.Holder // nil when the lock is free or its holder is dead
	// GaveWay is the runs that have left the lock, and whose commands run on.
	GaveWay []forecast.Row

	// ForeignHolder says that Holder's pid is from another pid namespace.
	ForeignHolder bool
	Remarks       []string // sentences that explain the wait to people
	Warnings      []string // about the settings file
}

// Inspect reports who holds the lock and who waits for it, also under CI. It
// changes no file and delays no run. Every error is an *acquire.Error.
func Inspect(ctx context.Context, opts request.Options) (Status, error) {
	opts = opts.WithDefaults()
	path, err := opts.LockPath()
	if err != nil {
		return Status{}, &acquire.Error{Op: acquire.OpLocate, Path: path, Err: err}
	}
	status, err := inspect(ctx, opts, path)
	if err != nil {
		return Status{}, &acquire.Error{Op: acquire.OpInspect, Path: path, Err: err}
	}
	return status, nil
}

func inspect(ctx context.Context, opts request.Options, path string) (Status, error) {
	if err := ctx.Err(); err != nil {
		return Status{}, err
	}
	// A bad setting is a likely reason to ask, so it must not hide the answer.
	policy, err := opts.Policy()
	if err != nil {
		policy.Warnings = append(policy.Warnings, err.Error())
	}
	l := lock.New(path)
	view, err := l.Look()
	if err != nil {
		return Status{}, explain.WithPathHint(path, err)
	}

	planner := forecast.Planner{LockPath: path, History: history.Store(policy.History)}
	status := Status{Forecast: planner.WholeLine(view.Holder), Path: path, Holder: view.Holder, Warnings: policy.Warnings}
	status.GaveWay = planner.GaveWay()
	// Any member may have started a shared hold's keeper, so its own pid must tell.
	anyForeign := slices.ContainsFunc(status.Running, func(row forecast.Row) bool { return row.Terms.Foreign() })
	status.ForeignHolder = anyForeign && (!view.Holder.Terms.Shares() || !l.StartTimeMatches(view.Holder))
	stopped := status.examineHolders(l)
	status.Remarks = explain.StatusRemarks(status.Forecast, explain.Facts{
		Stopped:      stopped,
		HolderIsOurs: view.Gated,
		AskerShares:  policy.Slots > 1,
		UnderCI:      opts.Getenv(settings.EnvCI) != "",
	})
	status.maskSecrets()
	return status, nil
}

// maskSecrets replaces every command with the form in which people may see it.
func (s *Status) maskSecrets() {
	if s.Holder != nil {
		holder := *s.Holder
		holder.Command = explain.Command(holder.Note())
		if s.Holder.Terms.Shares() { // its terms are those of the first member, and its command the oldest's
			holder.Command = explain.Command(s.Running[0].Note)
		}
		s.Holder = &holder
	}
	for _, rows := range [][]forecast.Row{s.Running, s.Line, s.GaveWay} {
		for i := range rows {
			rows[i].Command = explain.Command(rows[i].Note)
		}
	}
}

// examineHolders looks at the processes of each holder whose pid is valid here. It fills
// in the use of one that has not published it, and returns those that are stopped.
func (s Status) examineHolders(l *lock.Lock) (stopped []forecast.Row) {
	for i := range s.Running {
		row := &s.Running[i]
		// A member's note proves that it lives, and so that its pid is its own.
		isMember := row.Terms.Shares()
		if row.Terms.Foreign() || !isMember && !l.PIDIsValid(s.Holder) {
			continue
		}
		usage := proctree.Inspect(row.PID)
		if !isMember {
			row.Job.Use = usage.Bytes
		}
		if usage.Stopped {
			stopped = append(stopped, *row)
		}
	}
	return stopped
}
