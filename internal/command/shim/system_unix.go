//go:build unix

package shim

import (
	"io/fs"
	"strings"
	"syscall"
)

// extension ends the name of a program's file.
const extension = ""

// PathLine returns the line of shell that puts a folder first on PATH.
func PathLine(folder string) string {
	return "export PATH=" + Quote(folder) + `:"$PATH"`
}

// Quote makes a path one word of shell.
func Quote(path string) string { return "'" + strings.ReplaceAll(path, `'`, `'\''`) + "'" }

// fileMode is read-only, since a write to one shim would change them all.
const fileMode = 0o555

func inodeAndOwner(info fs.FileInfo) (inode uint64, owner uint32) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, stat.Uid
}
