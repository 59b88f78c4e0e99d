package request

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/internal/explain"
	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/settings"
)

// Resolve returns the request with its settings, for the lock at path. An option wins over a
// variable, and a variable over the file. The request must have its defaults. It fails with
// a *settings.BadValue.
func (req Request) Resolve(path string) (Request, error) {
	if err := req.checkOptions(); err != nil {
		return req, err
	}
	policy, err := req.Policy()
	if err != nil {
		return req, err
	}
	for _, warning := range policy.Warnings {
		explain.WarnOnce(req.Stderr, warning)
	}

	req.Settings = req.override(policy.Settings)
	req.LockFile = path
	req.ID = record.NewID()
	req.Pace = req.pace()
	req.First = req.First || req.Getenv(settings.EnvFirst) != ""
	req.Memory = min(req.Memory, 1<<52)
	req.WhyAlone = req.whyOneSlot(policy)
	if req.Memory == 0 && len(policy.Needs) > 0 {
		req.applyRules(policy.Needs.For(req.argv()), policy.Needs.For(req.FirstCommand))
	}
	if req.Alone {
		req.beAlone(record.AloneByOption)
	}
	return req, nil
}

// InnerSteps returns the limit on steps that a request asks for when it joins a hold, or 0.
// It leaves the settings file out, since the outer run has gone by that already. It fails
// with a *settings.BadValue.
func (req Request) InnerSteps() (int, error) {
	if err := req.checkOptions(); err != nil {
		return 0, err
	}
	typed := req.Getenv(settings.EnvSteps)
	if req.Steps != 0 || req.Path != "" || typed == "" {
		return max(0, req.Steps), nil
	}
	turns, err := settings.Steps(typed)
	if err != nil {
		return 0, &settings.BadValue{Name: settings.EnvSteps, Err: err}
	}
	return max(0, turns), nil
}

func (req Request) checkOptions() error {
	if req.Memory < 0 {
		return &settings.BadValue{Name: "Options.Memory", Err: fmt.Errorf("takes a number of bytes, not %d", req.Memory)}
	}
	offByFlag := req.Steps == settings.StepsOff && req.Caller.IsCommand()
	if req.Steps < 0 && !offByFlag || req.Steps > settings.MaxSteps {
		return &settings.BadValue{
			Name: "Options.Steps",
			Err:  fmt.Errorf("takes a number from 1 to %d, or 0 to go by the settings, not %d", settings.MaxSteps, req.Steps),
		}
	}
	return nil
}

// override lays the request over the settings.
func (req Request) override(s settings.Settings) settings.Settings {
	if !req.Caller.IsCommand() { // a Go program has its context, and may work at any moment
		s.Timeout = nil
		s.Idle = 0
	}
	s.Timeout = cmp.Or(req.Timeout, s.Timeout)
	s.Steps = cmp.Or(req.Steps, s.Steps)
	if req.Caller == Mage { // which sets its limit itself, and may change it during the hold
		s.Steps = 0
	}
	return s
}

func (req Request) pace() plan.Pace {
	pace := plan.UsualPace()
	pace.Poll = req.PollInterval
	if !line.HasPollers {
		pace.PauseEvery = 0
	}
	return pace
}

func (req Request) argv() []string {
	if req.Argv != nil {
		return req.Argv
	}
	return strings.Fields(req.Command)
}

// whyOneSlot is the reason to give if the settings let nothing run beside the request.
func (req Request) whyOneSlot(policy settings.Policy) record.WhyAlone {
	switch source := policy.Sources["slots"]; {
	case req.Path != "":
		return record.OwnLockFile
	case policy.Slots > 1:
		return record.CannotShare
	case source == settings.File:
		return record.OneSlotByFile
	case source == settings.Variable:
		return record.OneSlotByVariable
	}
	return record.OneSlotByDefault
}

// applyRules takes what the settings file asks for the whole hold, and for its first command.
func (req *Request) applyRules(whole, first settings.Need) {
	if whole.Alone || first.Alone {
		req.beAlone(record.AloneByRule)
	}
	req.MinNeed = first.Bytes
	// Only a need that counts as given can raise the budget.
	if whole.Bytes > 0 || first.Bytes > 0 && first.Bytes > req.Settings.BudgetOrDefault() {
		req.Memory = max(whole.Bytes, first.Bytes)
	}
}

func (req *Request) beAlone(why record.WhyAlone) {
	req.Settings.Slots = 1
	req.WhyAlone = why
}

// GiveWayAfter is the setting idle, or 0 for a run that keeps the lock all the same. A
// need or "alone" is how a client of Docker says that its work is done elsewhere.
func (req Request) GiveWayAfter() time.Duration {
	if req.Memory > 0 || req.WhyAlone.WasAsked() {
		return 0
	}
	return req.Settings.Idle
}

// History returns the history that a resolved request keeps.
func (req Request) History() history.Store { return history.Store(req.Settings.History) }

// Planner returns what makes the forecasts for a resolved request's lock.
func (req Request) Planner() forecast.Planner {
	return forecast.Planner{LockPath: req.LockFile, History: req.History()}
}
