package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/heavylock/heavy-lock/internal/system/proc"
)

// envTaskPID is set only by our Taskfile, to the pid of the Task that reads it.
const envTaskPID = "HEAVY_LOCK_TASK_PID"

// passTaskVariables completes the command of the Taskfile's run:*, a second Task,
// with the NAME=value arguments of the first. The Taskfile cannot do that itself: to
// a template they look like any other variable, secrets included.
func passTaskVariables(command []string) ([]string, error) {
	pid, err := strconv.Atoi(os.Getenv(envTaskPID))
	if err != nil {
		return command, nil //nolint:nilerr // the Taskfile did not start this run
	}
	_ = os.Unsetenv(envTaskPID)
	args, err := proc.Args(pid)
	if err != nil {
		return command, fmt.Errorf("cannot read Task's arguments, so any NAME=value among them is lost; "+
			"to keep it, write: heavy-lock -- task TASK NAME=value (%w)", err)
	}
	var variables []string
	for _, arg := range args[min(1, len(args)):] {
		if arg == "--" {
			break
		}
		// A flag starts with a dash, and a flag's value that has an = is a path.
		name, _, isVariable := strings.Cut(arg, "=")
		if isVariable && !strings.HasPrefix(name, "-") && !strings.ContainsAny(name, `/\`) {
			variables = append(variables, arg)
		}
	}
	// They go after the task's name, so that the history's command starts with that.
	return slices.Insert(slices.Clone(command), min(2, len(command)), variables...), nil
}
