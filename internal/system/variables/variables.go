// Package variables changes this process's environment.
package variables

import (
	"os"
	"strings"
)

// Set sets "key=value" variables, and returns a function that puts back what was there.
func Set(variables []string) (undo func()) {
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
