package acquire

import (
	"context"
	"slices"

	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/system/memory"
)

// Status is the lock and its line at one moment.
type Status struct {
	*forecast.Forecast
	Path   string
	Holder *record.Holder // nil when the lock is free or its holder is dead
	// ForeignHolder says that Holder's pid is from another pid namespace.
	ForeignHolder bool
	Notes         []string // sentences that explain the wait to people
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
	chosen, err := opts.Settings()
	if err != nil {
		return Status{}, &Error{Op: opInspect, Path: path, Err: err}
	}
	l := lock.New(path)
	view, err := l.Look()
	if err != nil {
		return Status{}, &Error{Op: opInspect, Path: path, Err: withHint(path, err)}
	}

	planner := forecast.Planner{LockPath: path, History: history.Store(chosen.History)}
	status := Status{Forecast: planner.WholeLine(view.Holder), Path: path, Holder: view.Holder}
	// Any member may have started a shared hold's keeper, so its own pid must tell.
	anyForeign := slices.ContainsFunc(status.Running, func(row forecast.Row) bool { return row.Terms.Foreign() })
	status.ForeignHolder = anyForeign && (!view.Holder.Terms.Shares() || !l.StartTimeMatches(view.Holder))
	// Members publish their use. A holder that is alone does not, so measure it.
	for i, row := range status.Running {
		if !row.Terms.Shares() && l.PIDIsValid(view.Holder) {
			tree := memory.Tree{Root: row.PID}
			status.Running[i].Job.Use, _ = tree.Sample()
		}
	}
	status.addNote(whyFirstWaits(status.Forecast))
	status.addNote(hungWarning(status.Forecast, plan.UsualPace()))
	return status, nil
}

func (s *Status) addNote(note string) {
	if note != "" {
		s.Notes = append(s.Notes, note)
	}
}
