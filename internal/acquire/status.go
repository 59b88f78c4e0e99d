package acquire

import (
	"context"
	"slices"

	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// Status is the lock and its line at one moment.
type Status struct {
	*forecast.Forecast
	Path   string
	Holder *record.Holder // nil when the lock is free or its holder is dead
	// ForeignHolder says that Holder's pid is from another pid namespace.
	ForeignHolder bool
	Notes         []string // sentences that explain the wait to people
	Warnings      []string // about the settings file
}

// Inspect reports who holds the lock and who waits for it, also under CI. It
// changes no file and delays no run. Every error is an *Error.
func Inspect(ctx context.Context, opts Options) (Status, error) {
	opts = opts.withDefaults()
	path, err := opts.lockPath()
	if err != nil {
		return Status{}, &Error{Op: opLocate, Path: path, Err: err}
	}
	if err := ctx.Err(); err != nil {
		return Status{}, &Error{Op: opInspect, Path: path, Err: err}
	}
	policy, err := opts.Policy()
	if err != nil {
		return Status{}, &Error{Op: opInspect, Path: path, Err: err}
	}
	l := lock.New(path)
	view, err := l.Look()
	if err != nil {
		return Status{}, &Error{Op: opInspect, Path: path, Err: withHint(path, err)}
	}

	planner := forecast.Planner{LockPath: path, History: history.Store(policy.History)}
	status := Status{Forecast: planner.WholeLine(view.Holder), Path: path, Holder: view.Holder, Warnings: policy.Warnings}
	// Any member may have started a shared hold's keeper, so its own pid must tell.
	anyForeign := slices.ContainsFunc(status.Running, func(row forecast.Row) bool { return row.Terms.Foreign() })
	status.ForeignHolder = anyForeign && (!view.Holder.Terms.Shares() || !l.StartTimeMatches(view.Holder))
	for i := range status.Running {
		// A member's note proves that it lives, and so that its pid is its own.
		row := &status.Running[i]
		if !row.Terms.Foreign() && (row.Terms.Shares() || l.PIDIsValid(view.Holder)) {
			status.examine(row)
		}
	}
	status.Notes = append(status.Notes, idleNotes(status.Forecast)...)
	status.addNote(whyFirstWaits(status.Forecast))
	status.explainAlone(view.Gated, policy.Slots > 1)
	status.explainLimits()
	status.addNote(hungWarning(status.Forecast, plan.UsualPace()))
	if opts.Getenv(settings.EnvCI) != "" {
		status.addNote("CI is set, so commands from here skip the lock")
	}
	return status, nil
}

// examine looks at the processes of a holder whose pid is valid here.
func (s *Status) examine(holder *forecast.Row) {
	usage := proctree.Inspect(holder.PID)
	if !holder.Terms.Shares() { // a member has published its use
		holder.Job.Use = usage.Bytes
	}
	if usage.Stopped {
		s.addNote(nameHolder(*holder) + " is stopped, as after Ctrl-Z; it keeps the lock until it is resumed or ended")
	}
}

func (s *Status) addNote(note string) {
	if note != "" {
		s.Notes = append(s.Notes, note)
	}
}
