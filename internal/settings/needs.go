package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/heavylock/heavy-lock/internal/command/rule"
)

// A Need is what the settings file asks for the commands that a rule matches.
type Need struct {
	Rule  rule.Rule
	Alone bool
	Bytes int64 // unless Alone
}

// Needs is the file's [needs], in the order in which they are tried.
type Needs []Need

// For returns the need of a command line, or the zero Need if no rule matches it.
func (needs Needs) For(argv []string) Need {
	for _, need := range needs {
		if need.Rule.Matches(argv) {
			return need
		}
	}
	return Need{}
}

func (p *Policy) readNeeds(table map[string]scalar) error {
	for _, key := range slices.Sorted(maps.Keys(table)) {
		need, err := parseNeed(key, table[key].typed)
		if err != nil {
			return p.badKey("[needs] "+strconv.Quote(key), err)
		}
		p.Needs = append(p.Needs, need)
	}
	slices.SortStableFunc(p.Needs, longestFirst)
	return nil
}

func parseNeed(key, typed string) (need Need, err error) {
	if slices.ContainsFunc(All, func(setting Setting) bool { return setting.Key == key }) {
		return need, errors.New("is a setting: move it above the line [needs]")
	}
	need.Rule, err = rule.ParseNew(key)
	if err != nil {
		return need, fmt.Errorf("is not a rule: %w", err)
	}
	if strings.EqualFold(typed, "alone") {
		need.Alone = true
		return need, nil
	}
	need.Bytes, err = Size(typed)
	if err != nil {
		return need, fmt.Errorf(`takes "alone" or a size with a unit, such as "4G", not %q`, typed)
	}
	return need, nil
}

// longestFirst orders rules by their words, then by the characters that are not a *.
// Of two that are as long, the one with fewer stars says more.
func longestFirst(a, b Need) int {
	stars := func(n Need) int { return strings.Count(n.Rule.String(), "*") }
	characters := func(n Need) int { return len(n.Rule.String()) - stars(n) }
	return cmp.Or(cmp.Compare(len(b.Rule), len(a.Rule)), cmp.Compare(characters(b), characters(a)), cmp.Compare(stars(a), stars(b)))
}
