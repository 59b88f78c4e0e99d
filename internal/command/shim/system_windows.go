package shim

import (
	"io/fs"
	"strings"
)

// extension ends the name of a program's file.
const extension = ".exe"

// PathLine returns the line of PowerShell that puts a folder first on PATH.
func PathLine(folder string) string {
	return "$env:PATH = " + Quote(folder+";") + " + $env:PATH"
}

// Quote makes a path one word of PowerShell.
func Quote(path string) string { return "'" + strings.ReplaceAll(path, `'`, `''`) + "'" }

// fileMode is writable, since Windows cannot replace a file that is read-only.
const fileMode = 0o755

func inodeAndOwner(fs.FileInfo) (inode uint64, owner uint32) { return 0, 0 }
