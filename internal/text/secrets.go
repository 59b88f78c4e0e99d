package text

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// hidden stands for a secret in a command line.
const hidden = "***"

// secretWords are those with which the name of a secret ends. The list is short on purpose:
// the history knows a command by its masked line, so to mask too much would make two
// commands one.
const secretWords = `(?:token|secret|password|passwd|passphrase|credentials?|(?:api|access|secret|private)[-_]?key)`

// A pattern matches some text that stays, and then a value that may be a secret. Its
// first group is that text, and its second is any name in it.
var patterns = sync.OnceValue(func() []*regexp.Regexp {
	const (
		name   = `([\w.-]*` + secretWords + `)`
		quoted = `"[^"]*"|'[^']*'`
		rest   = "(?:" + quoted + "|[^\\s\"'`;&|])*" // up to where a shell's word ends
	)
	return []*regexp.Regexp{
		regexp.MustCompile(`(?i)(` + name + `=)(?:` + quoted + `|[^\s"'` + "`" + `])` + rest),
		regexp.MustCompile(`(?i)((?:^|\s)-` + name + `\s+)(?:` + quoted + `|[^\s"'-])` + rest),
	}
})

var (
	passwordInURL = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(://[^\s/:]*:)[^\s/]+@`) })
	wholeSecret   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^([\w.-]*` + secretWords + `)(=|$)`) })
)

// mayHaveSecret spares nearly every run the making of the patterns.
func mayHaveSecret(line string) bool {
	line = strings.ToLower(line)
	return slices.ContainsFunc([]string{"token", "secret", "pass", "credential", "key", "://"}, func(part string) bool {
		return strings.Contains(line, part)
	})
}

// isNegated recognises a flag such as --no-password, which takes no value.
func isNegated(name string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimLeft(name, "-")), "no-")
}

// Mask returns a command line with *** in place of its secrets: the password in a URL, and the
// value in NAME=value, --name=value or --name value if the name ends with a word such as token.
// To mask a line twice changes nothing more.
func Mask(line string) string {
	if !mayHaveSecret(line) {
		return line
	}
	line = passwordInURL().ReplaceAllString(line, "${1}"+hidden+"@")
	for _, pattern := range patterns() {
		line = pattern.ReplaceAllStringFunc(line, func(found string) string {
			groups := pattern.FindStringSubmatch(found)
			if isNegated(groups[2]) {
				return found
			}
			return groups[1] + hidden
		})
	}
	return line
}

// MaskArgs is [Mask] for a command whose arguments are still apart. It joins them with spaces.
// Here a secret is known to last to the end of its argument, even if it has spaces.
func MaskArgs(argv []string) string {
	line := strings.Join(argv, " ")
	if !mayHaveSecret(line) {
		return line
	}
	masked := slices.Clone(argv)
	for i, arg := range argv {
		groups := wholeSecret().FindStringSubmatch(arg)
		isScript := i > 0 && strings.HasPrefix(argv[i-1], "-") && strings.HasSuffix(argv[i-1], "c") // as in sh -c
		switch {
		case groups == nil || isScript || isNegated(groups[1]):
		case groups[2] == "=" && arg != groups[0]:
			masked[i] = groups[0] + hidden
		case groups[2] == "" && arg[0] == '-' && i+1 < len(argv) && !strings.HasPrefix(argv[i+1], "-"):
			masked[i+1] = hidden
		}
	}
	return Mask(strings.Join(masked, " "))
}
