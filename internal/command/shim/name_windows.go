package shim

import "strings"

// extension ends the name of a program's file.
const extension = ".exe"

// PathLine returns the line of PowerShell that puts a folder first on PATH.
func PathLine(folder string) string {
	return `$env:PATH = '` + strings.ReplaceAll(folder, `'`, `''`) + `;' + $env:PATH`
}
