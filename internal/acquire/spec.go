package acquire

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/internal/explain"
	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/settings"
)

// A Spec is all that a [Run] goes by, with nothing left to look up. Tests make their
// own, to set the id and the pace.
type Spec struct {
	settings.Settings // with the options laid over them

	Path    string // the lock file, as an absolute path
	ID      string // for the record
	Command string // as waiters will see it
	Dir     string // as in Request
	Number  int    // as in Request
	Caller  holding.Caller
	Stderr  io.Writer
	Pace    plan.Pace

	First    bool
	Need     int64           // the bytes that the user gave it, or 0 to go by the history
	MinNeed  int64           // the least that the history may allow it
	WhyAlone record.WhyAlone // if Slots is not above 1
}

// resolve reads the settings for a request on the lock at path. An option wins over a
// variable, and a variable over the file. It fails with a *settings.BadValue.
func (req Request) resolve(path string) (Spec, error) {
	if err := req.checkOptions(); err != nil {
		return Spec{}, err
	}
	policy, err := req.Policy()
	if err != nil {
		return Spec{}, err
	}
	for _, warning := range policy.Warnings {
		explain.WarnOnce(req.Stderr, warning)
	}
	spec := Spec{
		Settings: req.override(policy.Settings),
		Path:     path,
		ID:       record.NewID(),
		Command:  req.Command,
		Dir:      req.Dir,
		Number:   req.Number,
		Caller:   req.Caller,
		Stderr:   req.Stderr,
		Pace:     req.pace(),
		First:    req.First || req.Getenv(settings.EnvFirst) != "",
		Need:     min(req.Memory, 1<<52),
		WhyAlone: req.whyOneSlot(policy),
	}
	if spec.Need == 0 && len(policy.Needs) > 0 {
		spec.applyRules(policy.Needs.For(req.argv()), policy.Needs.For(req.FirstCommand))
	}
	if req.Alone {
		spec.beAlone(record.AloneByOption)
	}
	return spec, nil
}

func (o Options) checkOptions() error {
	if o.Memory < 0 {
		return &settings.BadValue{Name: "Options.Memory", Err: fmt.Errorf("takes a number of bytes, not %d", o.Memory)}
	}
	if o.Steps < 0 || o.Steps > settings.MaxSteps {
		return &settings.BadValue{
			Name: "Options.Steps",
			Err:  fmt.Errorf("takes a number from 1 to %d, or 0 to go by the settings, not %d", settings.MaxSteps, o.Steps),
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
	if req.NoStepLimit {
		s.Steps = 0
	}
	return s
}

func (req Request) pace() plan.Pace {
	pace := plan.UsualPace()
	pace.Poll = req.PollInterval
	if !line.HasPollers {
		pace.Mark = 0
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
func (s *Spec) applyRules(whole, first settings.Need) {
	if whole.Alone || first.Alone {
		s.beAlone(record.AloneByRule)
	}
	s.MinNeed = first.Bytes
	// Only a need that counts as given can raise the budget.
	if whole.Bytes > 0 || first.Bytes > 0 && first.Bytes > s.BudgetOrDefault() {
		s.Need = max(whole.Bytes, first.Bytes)
	}
}

func (s *Spec) beAlone(why record.WhyAlone) {
	s.Slots = 1
	s.WhyAlone = why
}

// giveWayAfter is the setting idle, or 0 for a run that keeps the lock all the same. A
// need or "alone" is how a client of Docker says that its work is done elsewhere.
func (s Spec) giveWayAfter() time.Duration {
	if s.Need > 0 || s.WhyAlone.WasAsked() {
		return 0
	}
	return s.Idle
}
