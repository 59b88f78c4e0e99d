//go:build unix

package shell

import (
	"cmp"
	"os"
)

// Users returns the shell that the user logs in with.
func Users() Shell { return Shell(cmp.Or(os.Getenv("SHELL"), "/bin/sh")) }
