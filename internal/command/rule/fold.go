package rule

import (
	"slices"
	"strings"
)

// Programs returns the programs of some rules, each once, in order.
func Programs(rules []Rule) (programs []string) {
	for _, r := range rules {
		if !slices.ContainsFunc(programs, func(p string) bool { return SameProgram(p, r.Program()) }) {
			programs = append(programs, r.Program())
		}
	}
	return programs
}

// Fold returns a program's rules on one line, such as "npm t|test, run|rum test*".
// Rules that differ in one word are joined, with | between the alternatives.
func Fold(program string, rules []Rule) string {
	var phrases [][]string // the words of each rule after its program
	longest := 0
	for _, r := range rules {
		if !SameProgram(r.Program(), program) {
			continue
		}
		if len(r) == 1 { // which covers all the others
			return program
		}
		phrases = append(phrases, slices.Clone(r[1:]))
		longest = max(longest, len(r)-1)
	}
	for fromEnd := 1; fromEnd <= longest; fromEnd++ {
		phrases = joinDiffering(phrases, fromEnd)
	}
	var texts []string
	for _, phrase := range phrases {
		texts = append(texts, strings.Join(phrase, " "))
	}
	return program + " " + strings.Join(texts, ", ")
}

// joinDiffering joins the phrases that differ only in one word, counted from their end.
func joinDiffering(phrases [][]string, fromEnd int) (joined [][]string) {
	for _, phrase := range phrases {
		at := len(phrase) - fromEnd
		i := slices.IndexFunc(joined, func(other []string) bool {
			return at >= 0 && len(other) == len(phrase) && slices.Equal(other[:at], phrase[:at]) && slices.Equal(other[at+1:], phrase[at+1:])
		})
		if i < 0 {
			joined = append(joined, phrase)
		} else {
			joined[i][at] += "|" + phrase[at]
		}
	}
	return joined
}

// HasSet reports whether a word of the rule stands for a set.
func (r Rule) HasSet() bool {
	return slices.ContainsFunc(r, func(word string) bool { return word == anyCommand || word == anyScript || targetSets[word] != nil })
}
