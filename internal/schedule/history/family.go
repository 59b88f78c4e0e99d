package history

import (
	"path/filepath"
	"slices"
	"strings"
)

// A family is the commands that do one kind of work, and differ only in what they
// select: go test with one -run or another. It never spans different scripts, targets
// or launched programs. When in doubt, a command has no family.

var (
	// scriptRunners run whatever a package.json or a composer.json says.
	scriptRunners = []string{"npm", "pnpm", "yarn", "bun", "composer"}
	// launchers run the program that follows them.
	launchers = []string{"npx", "pnpx", "bunx", "uvx", "npm exec", "pnpm exec", "yarn exec", "bundle exec", "uv run", "poetry run", "python -m", "python3 -m"}
	// checkers do one kind of work, whatever their arguments.
	checkers = []string{"tsc", "vitest", "jest", "eslint", "pytest", "mypy", "mocha", "unittest", "rspec", "rubocop", "phpunit", "pest", "phpstan", "psalm"}
	// verbs name the kind of work, as the first argument of any other program.
	verbs = []string{"build", "test", "vet", "check", "clippy", "lint", "compile"}
	// generalRunners take a target, a script or a program where others take a verb.
	generalRunners = []string{
		"make", "gmake", "mage", "task", "just", "rake", "ninja", "bazel", "gradle", "gradlew", "mvn", "nx", "turbo", "mise",
		"zig", "xcodebuild", "webpack", "tox",
		"sh", "bash", "zsh", "env", "time", "nice", "sudo", "xargs", "node", "deno", "python", "python3", "docker", "podman",
	}
)

// familyWords returns how many of a command's words name its family, or 0 if it has
// none. perFolder says that those words mean another thing in each folder.
func familyWords(words []string) (n int, perFolder bool) {
	if len(words) == 0 {
		return 0, false
	}
	program := strings.TrimSuffix(filepath.Base(words[0]), ".exe")
	first := ""
	if len(words) > 1 {
		first = words[1]
	}
	switch {
	case slices.Contains(launchers, program):
		return launchedWords(words, 1), false
	case slices.Contains(launchers, program+" "+first):
		return launchedWords(words, 2), false
	case slices.Contains(scriptRunners, program):
		return scriptWords(words), true
	case slices.Contains([]string{"vitest run", "golangci-lint run", "deno test", "deno check", "deno lint"}, program+" "+first):
		return 2, false
	case slices.Contains(checkers, program):
		return 1, false
	case slices.Contains(verbs, first) && !slices.Contains(generalRunners, program):
		return 2, false
	}
	return 0, false
}

// launchedWords is familyWords for the command that follows a launcher of some words.
func launchedWords(words []string, launcher int) int {
	if n, _ := familyWords(words[launcher:]); n > 0 {
		return launcher + n
	}
	return 0
}

// scriptWords counts the words up to a script's name. A flag anywhere before the
// script's own arguments may choose another package, and so another script.
func scriptWords(words []string) int {
	n := 2
	if len(words) > 1 && (words[1] == "run" || words[1] == "run-script") {
		n = 3
	} else if len(words) > 1 && !strings.HasPrefix(words[1], "test") && !slices.Contains(verbs, words[1]) {
		return 0 // it may be another subcommand, such as workspace or dlx
	}
	if len(words) < n {
		return 0
	}
	for _, word := range words[1:] {
		if word == "--" {
			break
		}
		if strings.HasPrefix(word, "-") {
			return 0
		}
	}
	return n
}

// selectsAll reports whether a command of a family does all of its work, and no part.
func selectsAll(command string) bool {
	words := strings.Fields(command)
	n, _ := familyWords(words)
	return n == len(words) || slices.ContainsFunc(words[n:], func(word string) bool {
		return strings.HasSuffix(word, "...") || word == "--workspace" || word == "--all"
	})
}

// vouchesFor reports whether what a command cost says anything of another. A part of a
// suite says nothing of the whole, and nor does the whole of another folder, such as
// another module of a monorepo.
func (s Subject) vouchesFor(other Subject) bool {
	if s.Family != other.Family {
		return false
	}
	return !selectsAll(other.Command) || selectsAll(s.Command) && s.MainFolder() == other.MainFolder()
}
