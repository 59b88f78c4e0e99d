package hold

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// setenv sets "key=value" variables, and returns a function that undoes it.
func setenv(variables []string) (undo func()) {
	var undos []func() error
	for _, variable := range variables {
		key, value, _ := strings.Cut(variable, "=")
		if old, wasSet := os.LookupEnv(key); wasSet {
			undos = append(undos, func() error { return os.Setenv(key, old) })
		} else {
			undos = append(undos, func() error { return os.Unsetenv(key) })
		}
		_ = os.Setenv(key, value) // fails only on a NUL, which no path that worked can have
	}
	return func() {
		for _, undo := range undos {
			_ = undo()
		}
	}
}

// cachedBinary matches the hash by which Mage names a compiled magefile.
var cachedBinary = regexp.MustCompile(`^[0-9a-f]{40,}(\.exe)?$`)

// commandLine returns what the user typed, such as "mage build test".
func commandLine(args []string) string {
	name := cachedBinary.ReplaceAllString(filepath.Base(args[0]), "mage")
	return strings.Join(append([]string{name}, args[1:]...), " ")
}
