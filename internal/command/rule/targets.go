package rule

import (
	"slices"
	"strings"
)

// Make, Maven, Turborepo and Nx take any number of targets, anywhere among their flags. So the
// words that stand for those judge all the rest of the command line.
var targetSets = map[string]func(args []string) bool{
	anyTargets: makesSomethingHeavy,
	anyTasks:   runsAHeavyTask,
	anyGoals:   hasAHeavyGoal,
}

// makesSomethingHeavy reads the arguments of Make, Rake or zig build. With no target, each builds.
func makesSomethingHeavy(args []string) bool {
	takesValue := []string{
		"-C", "-f", "-I", "-o", "-W", "-E", "--directory", "--file", "--makefile", "--include-dir", "--eval",
		"--prefix", "--summary", "--build-file", "--cache-dir",
	}
	targets := slices.DeleteFunc(operands(args, takesValue), func(word string) bool {
		return strings.Contains(word, "=") || isNumber(word) // a variable, or the number of -j or -l
	})
	return len(targets) == 0 || anyIsHeavy(targets, slices.Concat(scripts, makeTargets))
}

func isNumber(word string) bool { return strings.Trim(word, "0123456789.") == "" }

// hasAHeavyGoal reads Maven's arguments. With no goal, it runs the project's default one.
func hasAHeavyGoal(args []string) bool {
	goals := operands(args, []string{"-f", "--file", "-pl", "--projects", "-P", "-D", "-T", "--threads", "-s", "--settings", "-rf", "-l"})
	// These run the application, or in the case of quarkus:test watch its tests.
	endless := []string{"*:run", "*:run-*", "*:test-run", "*:dev", "*:watch", "exec:*", "quarkus:test"}
	matches := func(patterns []string) bool {
		return slices.ContainsFunc(goals, func(goal string) bool { return firstMatching(patterns, goal) != "" })
	}
	return len(goals) == 0 || matches(mavenGoals) && !matches(endless)
}

// onlyCleans reports whether a tool that builds whatever it is given has been given only "clean".
func onlyCleans(tool string, args []string) bool {
	var targets []string
	switch tool {
	case "ninja":
		targets = operands(args, []string{"-C", "-f", "-d", "-w"})
	case "xcodebuild":
		targets = operands(args, []string{"-project", "-workspace", "-scheme", "-target", "-configuration", "-sdk", "-destination"})
	case "cmake":
		if at := slices.IndexFunc(args, func(arg string) bool { return arg == "--target" || arg == "-t" }); at >= 0 {
			targets = operands(args[at:], []string{"--config"})
		}
	}
	targets = slices.DeleteFunc(targets, isNumber)
	return slices.Equal(targets, []string{"clean"})
}

// runsAHeavyTask reads the arguments of Turborepo or Nx, which may name tasks as web#build,
// or as --targets=lint,test.
func runsAHeavyTask(args []string) bool {
	var words []string
	for _, arg := range args {
		flag, value, _ := strings.Cut(arg, "=")
		if slices.Contains([]string{"-t", "--target", "--targets"}, flag) {
			arg = value
		}
		words = append(words, strings.FieldsFunc(arg, func(r rune) bool { return r == ',' || r == '#' })...)
	}
	if end := slices.Index(words, "--"); end >= 0 {
		words = words[:end]
	}
	tasks := operands(words, []string{"-F", "--filter", "-p", "--projects", "--exclude", "-c", "--configuration"})
	return len(tasks) > 0 && !slices.Contains(chores, tasks[0]) && anyIsHeavy(tasks, scripts)
}

// operands returns the arguments that are neither flags nor the values of some flags.
func operands(args, takesValue []string) (words []string) {
	for i, arg := range args {
		isValue := i > 0 && slices.Contains(takesValue, args[i-1])
		if !isValue && !strings.HasPrefix(arg, "-") {
			words = append(words, arg)
		}
	}
	return words
}

// anyIsHeavy reports whether one of some names matches a pattern, and none would keep the lock for good.
func anyIsHeavy(names, patterns []string) bool {
	isHeavy := func(name string) bool {
		return firstMatching(patterns, name) != "" && !slices.Contains(nameParts(name), "clean")
	}
	return slices.ContainsFunc(names, isHeavy) && !slices.ContainsFunc(names, saysItServes)
}

// nameParts splits the name of a script or a target into its words.
func nameParts(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune(":-_/.", r) })
}

// saysItWatches looks for the word in a name. It is none in test-watchdog or test:stopwatch.
func saysItWatches(name string) bool {
	words := nameParts(name)
	for i, word := range words {
		word = strings.TrimPrefix(strings.TrimPrefix(word, "test"), "build") // as in testWatch
		isNegated := i > 0 && words[i-1] == "no"
		if !isNegated && slices.Contains([]string{"watch", "watchall", "watchmode", "watching"}, strings.Trim(word, "*")) {
			return true
		}
	}
	return false
}

// saysItServes reports whether a script or a target, by its name, runs until it is stopped.
func saysItServes(name string) bool {
	if saysItWatches(name) {
		return true
	}
	parts := nameParts(name)
	if len(parts) == 0 {
		return false
	}
	first := parts[0]
	last := parts[len(parts)-1]
	switch {
	case strings.Contains(name, "test") && first == "run":
		return false
	case slices.Contains([]string{"dev", "serve", "start", "preview", "run"}, first), last == "serve":
		return true
	}
	// In build:dev or lint:ui, the same words name a mode or a package.
	runsTests := strings.HasPrefix(first, "test") || first == "e2e"
	return runsTests && slices.Contains([]string{"ui", "dev", "open", "debug"}, last)
}
