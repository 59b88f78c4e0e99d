//go:build unix

package shim

import "strings"

// extension ends the name of a program's file.
const extension = ""

// PathLine returns the line of shell that puts a folder first on PATH.
func PathLine(folder string) string {
	return `export PATH='` + strings.ReplaceAll(folder, `'`, `'\''`) + `':"$PATH"`
}
