package settings

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/heavylock/heavy-lock/internal/text"
)

// A Setting is one that both the file and a variable can give.
type Setting struct {
	Key      string // in the file
	Variable string
	Summary  string // for the help
	// Show words the value that is in force.
	Show func(Settings) string

	inFile func(document) scalar
	set    func(s *Settings, typed string) error
}

// All lists them. The help, the man page and the doctor are made from this table.
var All = []Setting{
	{
		Key:      "slots",
		Variable: EnvSlots,
		Summary:  "how many commands may run together if they fit; default 1",
		Show:     func(s Settings) string { return strconv.FormatInt(max(1, s.Slots), 10) },
		inFile:   func(d document) scalar { return d.Slots },
		set:      setSlots,
	},
	{
		Key:      "budget",
		Variable: EnvBudget,
		Summary:  "the memory for them all; default 3/4 of the machine's",
		Show:     func(s Settings) string { return text.Size(s.BudgetOrDefault()) },
		inFile:   func(d document) scalar { return d.Budget },
		set:      setBudget,
	},
	{
		Key:      "guard",
		Variable: EnvGuard,
		Summary:  "1 ends COMMAND before it exceeds the budget or the machine; 0 does not",
		Show:     func(s Settings) string { return orOff(s.Guard, "on") },
		inFile:   func(d document) scalar { return d.Guard },
		set:      setGuard,
	},
	{
		Key:      "timeout",
		Variable: EnvTimeout,
		Summary:  "a default for --timeout, or off",
		Show:     func(s Settings) string { return orOff(s.Timeout != nil, fmt.Sprint(s.Timeout)) },
		inFile:   func(d document) scalar { return d.Timeout },
		set:      setTimeout,
	},
	{
		Key:      "history",
		Variable: EnvHistory,
		Summary:  "a folder, or off; default ~/.local/state/heavy-lock",
		Show:     func(s Settings) string { return cmp.Or(s.History, "off") },
		inFile:   func(d document) scalar { return d.History },
		set:      setHistory,
	},
	{
		Key:      "idle",
		Variable: EnvIdle,
		Summary:  "how long COMMAND may idle before it gives way to waiters; default off",
		Show:     func(s Settings) string { return orOff(s.Idle > 0, s.Idle.String()) },
		inFile:   func(d document) scalar { return d.Idle },
		set:      setIdle,
	},
	{
		Key:      "steps",
		Variable: EnvSteps,
		Summary:  "a default for --steps, from 1 to 1024, or off",
		Show:     func(s Settings) string { return StepsText(s.Steps) },
		inFile:   func(d document) scalar { return d.Steps },
		set:      setSteps,
	},
}

func orOff(isOn bool, value string) string {
	if isOn {
		return value
	}
	return "off"
}

func setSlots(s *Settings, typed string) (err error) {
	s.Slots, err = strconv.ParseInt(typed, 10, 32)
	if err != nil || s.Slots < 1 {
		return fmt.Errorf("takes a whole number from 1 up, not %q", typed)
	}
	return nil
}

func setBudget(s *Settings, typed string) (err error) {
	s.Budget, err = Size(typed)
	return err
}

func setGuard(s *Settings, typed string) (err error) {
	s.Guard, err = Switch(typed)
	return err
}

func setTimeout(s *Settings, typed string) error {
	if isOff(typed) {
		s.Timeout = nil
		return nil
	}
	limit, err := Duration(strings.ReplaceAll(typed, " ", ""))
	if err != nil {
		return fmt.Errorf("takes off, seconds or a duration such as 90s, 10m or 1h30m, not %q", typed)
	}
	s.Timeout = &limit
	return nil
}

func setIdle(s *Settings, typed string) (err error) {
	if isOff(typed) {
		s.Idle = 0
		return nil
	}
	s.Idle, err = Duration(strings.ReplaceAll(typed, " ", ""))
	if err != nil || s.Idle == 0 {
		return fmt.Errorf("takes off, or seconds or a duration above 0, such as 30s or 2m, not %q", typed)
	}
	return nil
}

func setSteps(s *Settings, typed string) (err error) {
	s.Steps, err = Steps(typed)
	return err
}

func setHistory(s *Settings, typed string) error {
	switch err := Unexpanded(typed); {
	case typed == "off":
		s.History = ""
	case typed == "":
		return errors.New(`takes a folder or off, not ""`)
	case err != nil:
		return fmt.Errorf("takes a folder or off: %w", err)
	default:
		s.History, _ = filepath.Abs(typed) // with no working folder, there is no history
	}
	return nil
}

func isOff(typed string) bool {
	return strings.EqualFold(typed, "off") || strings.EqualFold(typed, "false")
}
