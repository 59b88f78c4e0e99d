//go:build unix

package shim

import "strings"

// extension ends the name of a program's file.
const extension = ""

// PathLine returns the line of shell that puts a folder first on PATH.
func PathLine(folder string) string {
	return "export PATH=" + Quote(folder) + `:"$PATH"`
}

// Quote makes a path one word of shell.
func Quote(path string) string { return "'" + strings.ReplaceAll(path, `'`, `'\''`) + "'" }
