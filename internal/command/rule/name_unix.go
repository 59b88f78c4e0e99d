//go:build unix

package rule

import "path/filepath"

// SameProgram reports whether two names are of one program.
func SameProgram(a, b string) bool { return a == b }

// ProgramOf returns the name by which the program at a path is called.
func ProgramOf(path string) string { return filepath.Base(path) }
