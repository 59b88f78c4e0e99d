package settings

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
)

// A Policy is the settings before any flag or option, with where they came from.
type Policy struct {
	Settings
	Needs Needs

	File      string // the settings file, whether or not it exists; "" if none applies
	FileFound bool
	// Sources has the Source of each setting that was given, by its key in the file.
	Sources map[string]Source
	// Warnings are faults of the file that stop no run.
	Warnings []string
}

// A Source is where a setting's value came from.
type Source int

// The sources, of which a later one wins.
const (
	Default Source = iota
	File
	Variable
)

// A Setting is one that both the file and a variable can give.
type Setting struct {
	Key      string // in the file
	Variable string

	inFile func(document) scalar
	set    func(s *Settings, typed string) error
}

// All lists them.
var All = []Setting{
	{Key: "slots", Variable: EnvSlots, inFile: func(d document) scalar { return d.Slots }, set: setSlots},
	{Key: "budget", Variable: EnvBudget, inFile: func(d document) scalar { return d.Budget }, set: setBudget},
	{Key: "guard", Variable: EnvGuard, inFile: func(d document) scalar { return d.Guard }, set: setGuard},
	{Key: "timeout", Variable: EnvTimeout, inFile: func(d document) scalar { return d.Timeout }, set: setTimeout},
	{Key: "history", Variable: EnvHistory, inFile: func(d document) scalar { return d.History }, set: setHistory},
	{Key: "idle", Variable: EnvIdle, inFile: func(d document) scalar { return d.Idle }, set: setIdle},
	{Key: "steps", Variable: EnvSteps, inFile: func(d document) scalar { return d.Steps }, set: setSteps},
}

// Read reads the settings file, unless CI is set, and then the variables. It fails with
// a *BadValue, and even then the policy has all that could be read.
func Read(getenv func(string) string) (Policy, error) {
	p := Policy{Sources: map[string]Source{}}
	p.History = defaultPath(getenv, "XDG_STATE_HOME", ".local/state", "heavy-lock")
	var firstErr error
	if getenv(EnvCI) == "" {
		firstErr = p.readFile(getenv)
	}
	for _, setting := range All {
		if typed := getenv(setting.Variable); typed != "" {
			firstErr = cmp.Or(firstErr, p.apply(setting, typed, Variable))
		}
	}
	return p, firstErr
}

// apply gives a setting its value. It fails with a *BadValue, and then changes nothing.
func (p *Policy) apply(setting Setting, typed string, source Source) error {
	updated := p.Settings
	err := setting.set(&updated, typed)
	switch {
	case err != nil && source == File:
		return p.badKey(setting.Key, err)
	case err != nil:
		return &BadValue{Name: setting.Variable, Err: err}
	}
	p.Settings = updated
	p.Sources[setting.Key] = source
	return nil
}

// defaultPath follows the XDG rules by hand: the libraries for them read the process's
// environment, and a caller may have given us another. With no home it returns "".
func defaultPath(getenv func(string) string, variable, underHome, name string) string {
	if base := getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, name)
	}
	if home := getenv(EnvHome); filepath.IsAbs(home) {
		return filepath.Join(home, underHome, name)
	}
	return ""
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
