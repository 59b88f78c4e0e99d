package rule

import (
	"path/filepath"
	"slices"
	"strings"
)

// SameProgram reports whether two names are of one program.
func SameProgram(a, b string) bool { return strings.EqualFold(a, b) }

// ProgramOf returns the name by which the program at a path is called.
func ProgramOf(path string) string {
	name := filepath.Base(path)
	extension := filepath.Ext(name)
	if slices.Contains([]string{".exe", ".cmd", ".bat"}, strings.ToLower(extension)) {
		return strings.TrimSuffix(name, extension)
	}
	return name
}
