//go:build unix

// Command onlyexec replaces itself with the program at a path. To the benchmark, it is
// the least that a shim written in Go can cost.
package main

import (
	"os"
	"syscall"
)

func main() {
	_ = syscall.Exec(os.Args[1], os.Args[1:], os.Environ())
	os.Exit(127)
}
