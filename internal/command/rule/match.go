package rule

import (
	"slices"
	"strings"
)

// A match is a program's arguments, and the rule that covers them.
type match struct {
	rule Rule // with the words that matched in place of <command> and <script>
	args []string
	end  int // args[:end] ends with the rule's last word
}

// A search looks for a rule's words in one list of arguments. It never looks for the
// same words from the same place twice, so its time grows only with their product.
type search struct {
	args  []string
	tried map[attempt]bool
}

type attempt struct {
	words     string
	at        int
	afterFlag bool
}

// find looks for the rule's words at the start of args.
func (r Rule) find(args []string) (m match, ok bool) {
	s := search{args: splitModuleFlag(r.Program(), args), tried: map[attempt]bool{}}
	return s.from(r[:1], r[1:], 0)
}

// from looks for words in the arguments from an index on. matched is the words before them.
func (s search) from(matched Rule, words []string, start int) (m match, ok bool) {
	if len(words) == 0 {
		return match{rule: matched, args: s.args, end: start}, true
	}
	if isHeavy := targetSets[words[0]]; isHeavy != nil {
		return match{rule: matched, args: s.args, end: start}, isHeavy(s.args[start:])
	}
	// Flags are passed over. Only the program knows which of them take a value, so a
	// word after one is tried both as the rule's word and as that value.
	now := attempt{words: strings.Join(words, " "), at: start}
	for ; now.at < len(s.args) && !s.tried[now]; now.at++ {
		s.tried[now] = true
		arg := s.args[now.at]
		for _, choice := range choices(words, arg) {
			if m, ok := s.from(append(slices.Clip(matched), choice[0]), choice[1:], now.at+1); ok {
				return m, true
			}
		}
		switch {
		case arg == "--" && !slices.Contains(launcherWords, matched[len(matched)-1]):
			return m, false
		case strings.IndexAny(arg, "-+") == 0: // +nightly, to cargo
			now.afterFlag = arg[0] == '-' && arg != "--" && !strings.Contains(arg, "=")
		case now.afterFlag && !slices.Contains(chores, arg):
			now.afterFlag = false
		default:
			return m, false
		}
	}
	return m, false
}

// choices returns each list of words that words can stand for, whose first matches arg.
func choices(words []string, arg string) (lists [][]string) {
	switch words[0] {
	case anyCommand:
		for _, r := range Usual() {
			if wordMatches(r.Program(), arg) {
				lists = append(lists, slices.Concat(r, words[1:]))
			}
		}
	case anyScript:
		if pattern := firstMatching(scripts, arg); pattern != "" {
			lists = append(lists, append([]string{pattern}, words[1:]...))
		}
	default:
		if wordMatches(words[0], arg) {
			lists = append(lists, words)
		}
	}
	return lists
}

// splitModuleFlag makes Python's -mpytest two words, as Python reads it.
func splitModuleFlag(program string, args []string) []string {
	afterPython := strings.HasPrefix(program, "python")
	for i, arg := range args {
		if module, isFlag := strings.CutPrefix(arg, "-m"); afterPython && isFlag && module != "" {
			return slices.Concat(args[:i], []string{"-m", module}, args[i+1:])
		}
		afterPython = strings.HasPrefix(arg, "python") || afterPython && arg != "-m"
	}
	return args
}

// firstMatching returns the first of some patterns that an argument matches, or "".
func firstMatching(patterns []string, arg string) string {
	for _, pattern := range patterns {
		if wordMatches(pattern, arg) {
			return pattern
		}
	}
	return ""
}

// wordMatches reports whether an argument is a rule's word. A package may be named
// with its version, as in "npx vitest@3". A * does not take a flag for a word.
func wordMatches(word, arg string) bool {
	if !strings.Contains(word, "*") {
		return arg == word || strings.HasPrefix(arg, word+"@")
	}
	parts := strings.Split(word, "*")
	rest, ok := strings.CutPrefix(arg, parts[0])
	if !ok || parts[0] == "" && strings.HasPrefix(arg, "-") {
		return false
	}
	for _, part := range parts[1 : len(parts)-1] {
		_, rest, ok = strings.Cut(rest, part)
		if !ok {
			return false
		}
	}
	return strings.HasSuffix(rest, parts[len(parts)-1])
}
