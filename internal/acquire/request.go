package acquire

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/settings"
)

// A Request is a [Call] that must take the lock itself, with every default filled
// in and the settings read. Tests make their own, to set the id and the pace.
type Request struct {
	Path     string // the lock file, as an absolute path
	ID       string // for the record
	Command  string // as waiters will see it
	MinNeed  int64  // as in Call
	Caller   holding.Caller
	WhyAlone record.WhyAlone // if Slots is not above 1
	Stderr   io.Writer
	Pace     plan.Pace
	settings.Settings
}

func (req Request) store() history.Store { return history.Store(req.History) }

// request reads the settings for a call on the lock at path. An option wins over a
// variable, and a variable over the file. It fails with a *settings.BadValue.
func (c Call) request(path string) (Request, error) {
	if c.Memory < 0 {
		return Request{}, &settings.BadValue{Name: "Options.Memory", Err: fmt.Errorf("takes a number of bytes, not %d", c.Memory)}
	}
	policy, err := c.Policy()
	if err != nil {
		return Request{}, err
	}
	for _, warning := range policy.Warnings {
		sayOnce(c.Stderr, warning)
	}
	req := Request{
		Path:     path,
		ID:       record.NewID(),
		Command:  c.Command,
		MinNeed:  c.MinNeed,
		Caller:   c.Caller,
		WhyAlone: c.whyOneSlot(policy),
		Stderr:   c.Stderr,
		Pace:     plan.UsualPace(),
		Settings: policy.Settings,
	}
	req.Pace.Poll = c.PollInterval
	if !line.HasPollers {
		req.Pace.Mark = 0
	}
	req.First = c.First || c.Getenv(settings.EnvFirst) != ""
	req.Timeout = cmp.Or(c.Timeout, policy.Timeout)
	req.Need = min(c.Memory, 1<<52)
	if req.Need == 0 && len(policy.Needs) > 0 {
		req.applyRules(policy.Needs.For(c.argv()), policy.Needs.For(c.FirstCommand))
	}
	if c.Alone {
		req.beAlone(record.AloneByOption)
	}
	return req, nil
}

func (c Call) argv() []string {
	if c.Argv != nil {
		return c.Argv
	}
	return strings.Fields(c.Command)
}

// whyOneSlot is the reason to give if the settings let nothing run beside the call.
func (c Call) whyOneSlot(policy settings.Policy) record.WhyAlone {
	switch source := policy.Sources["slots"]; {
	case c.Path != "":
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
	req.MinNeed = max(req.MinNeed, first.Bytes)
	// Only a need that counts as given can raise the budget.
	if whole.Bytes > 0 || first.Bytes > 0 && first.Bytes > req.BudgetOrDefault() {
		req.Need = max(whole.Bytes, first.Bytes)
	}
}

func (req *Request) beAlone(why record.WhyAlone) {
	req.Slots = 1
	req.WhyAlone = why
}
