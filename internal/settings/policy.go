package settings

import (
	"cmp"
	"path/filepath"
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

// WithoutCI returns a getenv for a caller to which CI makes no difference.
func WithoutCI(getenv func(string) string) func(string) string {
	return func(key string) string {
		if key == EnvCI {
			return ""
		}
		return getenv(key)
	}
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
