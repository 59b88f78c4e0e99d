package secondtask

import (
	"fmt"
	"slices"
	"strings"
)

// The flags of Task 3.54 with which it runs tasks. A flag that is not here is refused, unless it
// is written as --name=value, since the next argument may or may not be its value.
var (
	switches = strings.Fields(`color disable-fuzzy download dry exit-code failfast force force-all global insecure interactive
		offline output-group-error-only parallel silent verbose watch yes`)
	flagsWithValues = strings.Fields(`cacert cert cert-key concurrency dir expiry interval output output-group-begin
		output-group-end remote-cache-dir sort taskfile temp-dir timeout trusted-hosts`)
	shortFlags = map[rune]string{
		'c': "color", 'C': "concurrency", 'd': "dir", 'f': "force", 'F': "failfast", 'g': "global", 'I': "interval", 'n': "dry",
		'o': "output", 'p': "parallel", 's': "silent", 't': "taskfile", 'v': "verbose", 'w': "watch", 'x': "exit-code", 'y': "yes",
	}
	// firstTasksOwn are not for the second Task. The Taskfile tells it where the first has
	// looked and how to exit, and a watch would keep the lock for good.
	firstTasksOwn = strings.Fields("dir exit-code global interval parallel taskfile watch")
)

// taskArgs is what the first Task's command line has for the second.
type taskArgs struct {
	flags     []string // each as one argument, by its long name
	variables []string
	taskfile  string // the value of --taskfile, which is a file or a folder
}

// parseArgs reads Task's arguments as its flag library does.
func parseArgs(args []string) (parsed taskArgs, err error) {
	for len(args) > 0 && args[0] != "--" {
		arg := args[0]
		args = args[1:]
		if !strings.HasPrefix(arg, "-") {
			if strings.Contains(arg, "=") {
				parsed.variables = append(parsed.variables, arg)
			}
			continue
		}

		for _, flag := range longForms(arg) {
			name, value, hasValue := strings.Cut(strings.TrimPrefix(flag, "--"), "=")
			switch {
			case hasValue, slices.Contains(switches, name):
			case slices.Contains(flagsWithValues, name) && len(args) > 0:
				value = args[0]
				flag += "=" + value
				args = args[1:]
			default:
				return parsed, fmt.Errorf("run:* cannot pass on Task's flag %s", flag)
			}
			if name == "taskfile" {
				parsed.taskfile = value
			}
			if !slices.Contains(firstTasksOwn, name) {
				parsed.flags = append(parsed.flags, flag)
			}
		}
	}
	return parsed, nil
}

// longForms spells out an argument such as -fC2, as --force and --concurrency=2.
func longForms(arg string) (flags []string) {
	if strings.HasPrefix(arg, "--") {
		return []string{arg}
	}
	letters := arg[len("-"):]
	for i, letter := range letters {
		name, known := shortFlags[letter]
		if !known {
			return append(flags, "-"+string(letter))
		}
		rest := letters[i+1:]
		if strings.HasPrefix(rest, "=") || rest != "" && slices.Contains(flagsWithValues, name) {
			return append(flags, "--"+name+"="+strings.TrimPrefix(rest, "="))
		}
		flags = append(flags, "--"+name)
	}
	return flags
}
