package shim

import (
	"slices"

	"github.com/heavylock/heavy-lock/internal/command/rule"
)

// Contents is what a folder of shims locks.
type Contents struct {
	// Rules are the user's own.
	Rules []rule.Rule `json:"rules"`
	// Usual names the programs that have the usual rules too. Those rules are not stored, so
	// that an upgrade brings the new ones.
	Usual []string `json:"usual,omitempty"`
}

// Programs returns the programs that have a shim.
func (c Contents) Programs() []string {
	programs := slices.Clone(c.Usual)
	for _, program := range rule.Programs(c.Rules) {
		if !hasProgram(programs, program) {
			programs = append(programs, program)
		}
	}
	return programs
}

func hasProgram(programs []string, program string) bool {
	return slices.ContainsFunc(programs, func(other string) bool { return rule.SameProgram(other, program) })
}

// AllRules returns the folder's rules, usual or not.
func (c Contents) AllRules() (rules []rule.Rule) {
	for _, program := range c.Programs() {
		rules = append(rules, c.rulesFor(program)...)
	}
	return rules
}

func (c Contents) rulesFor(program string) (rules []rule.Rule) {
	sources := [][]rule.Rule{c.Rules}
	if hasProgram(c.Usual, program) {
		sources = [][]rule.Rule{rule.Usual(), c.Rules}
	}
	for _, source := range sources {
		for _, r := range source {
			if rule.SameProgram(r.Program(), program) {
				rules = append(rules, r)
			}
		}
	}
	return rules
}

// Has reports whether a rule is among the folder's.
func (c Contents) Has(r rule.Rule) bool {
	return slices.ContainsFunc(c.rulesFor(r.Program()), func(other rule.Rule) bool { return slices.Equal(other, r) })
}

// With returns the contents with some more rules.
func (c Contents) With(rules []rule.Rule) Contents {
	for _, r := range rules {
		if !c.Has(r) {
			c.Rules = append(slices.Clip(c.Rules), r)
		}
	}
	return c
}

// WithUsual returns the contents with the usual rules for each program that is installed.
func (c Contents) WithUsual() Contents {
	return Contents{Usual: slices.Concat(c.Usual, c.installedWithoutUsual())}.With(c.Rules)
}

// installedWithoutUsual returns the installed programs whose usual rules the folder lacks.
func (c Contents) installedWithoutUsual() []string {
	return slices.DeleteFunc(rule.Programs(rule.Usual()), func(program string) bool {
		return hasProgram(c.Usual, program) || !Installed(program)
	})
}

// storesUsual recognises a folder of format version 4 or lower that was given the usual rules,
// and has a copy of them. Nobody would type all those of a program that has several.
func (c Contents) storesUsual() bool {
	return slices.ContainsFunc(rule.Programs(c.Rules), func(program string) bool {
		usual := Contents{Usual: []string{program}}.AllRules()
		return len(usual) > 3 && !slices.ContainsFunc(usual, func(r rule.Rule) bool { return !c.Has(r) })
	})
}
