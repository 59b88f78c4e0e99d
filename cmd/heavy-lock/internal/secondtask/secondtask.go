// Package secondtask is the program's half of the Taskfile's run:*, which starts a second
// Task under the lock. Each input of the first Task must reach the second, or else the run
// must refuse. The Taskfile cannot see to that itself: a template is shown only a few of the
// flags, and cannot tell where a variable came from.
package secondtask

import (
	"encoding/base64"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/heavylock/heavy-lock/internal/system/proc"
)

// Only our Taskfile sets these.
const (
	envPID  = "HEAVY_LOCK_TASK_PID"  // of the first Task
	envVars = "HEAVY_LOCK_TASK_VARS" // see callersVariables
)

// IsWanted reports whether the Taskfile's run:* started this process.
func IsWanted() bool { return os.Getenv(envPID) != "" }

// Complete adds the first Task's flags and NAME=value arguments to the command of the second,
// which starts with Task and the task's name. An error gives the line to write in place of
// run:*. It takes the Taskfile's variables out of this process's environment.
func Complete(command []string) ([]string, error) {
	pid, _ := strconv.Atoi(os.Getenv(envPID))
	dropped := callersVariables(os.Getenv(envVars))
	_ = os.Unsetenv(envPID)
	_ = os.Unsetenv(envVars)
	if len(command) < 2 {
		return command, nil
	}
	line := "heavy-lock -- task " + command[1]

	if len(dropped) > 0 {
		return nil, fmt.Errorf("run:* cannot pass on the vars of the task that calls it (%s); in its place, write the command: %s %s=VALUE",
			strings.Join(dropped, ", "), line, strings.Join(dropped, "=VALUE "))
	}
	args, err := proc.Args(pid)
	if err != nil || len(args) == 0 {
		return nil, fmt.Errorf("run:* cannot read Task's flags and variables here; write: %s", line)
	}
	first, err := parseArgs(args[1:])
	if err != nil {
		return nil, fmt.Errorf("%w; write: %s, with your flags", err, line)
	}

	if i := slices.Index(command, "--taskfile"); i >= 0 && i+1 < len(command) && !slices.Contains(command[:i], "--") {
		command = slices.Concat(command[:i], taskfileFlag(first.taskfile, command[i+1]), command[i+2:])
	}
	// They go after the task's name, so that the history's command starts with that.
	return slices.Concat(command[:2], first.variables, first.flags, command[2:]), nil
}

// taskfileFlag leads the second Task to the file that the first has found, in the way that the
// first was given it. Task reads Taskfile.override.yml only if it chose the file's name by itself.
func taskfileFlag(given, found string) []string {
	switch {
	case given == "":
		return nil
	case filepath.Base(given) == filepath.Base(found):
		return []string{"--taskfile", found}
	default: // it was given a folder
		return []string{"--taskfile", filepath.Dir(found)}
	}
}

// callersVariables returns the names of the variables that a calling task gave to run:*.
//
// hashes has three lists of the form "name:hash,", with each name in base64. The first is what
// run:* saw, and the others are what two tasks saw that had no caller's variables. A variable
// that differs even between those two is one such as TASK, which is each task's own.
func callersVariables(hashes string) (names []string) {
	lists := strings.Fields(hashes)
	if len(lists) != 3 {
		return nil
	}
	called := parseHashes(lists[0])
	uncalled := parseHashes(lists[1])
	uncalledAgain := parseHashes(lists[2])
	for _, name := range slices.Sorted(maps.Keys(called)) {
		isOurs := name == "MATCH" || strings.HasPrefix(name, "HEAVY_")
		if !isOurs && called[name] != uncalled[name] && uncalled[name] == uncalledAgain[name] {
			names = append(names, name)
		}
	}
	return names
}

func parseHashes(list string) map[string]string {
	hashes := map[string]string{}
	for _, item := range strings.Split(list, ",") {
		encoded, hash, _ := strings.Cut(item, ":")
		name, _ := base64.StdEncoding.DecodeString(encoded)
		hashes[string(name)] = hash
	}
	return hashes
}
