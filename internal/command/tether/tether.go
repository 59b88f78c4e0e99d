// Package tether ends a library user's commands if its process ends first. It
// knows nothing of locks.
//
// Each system supplies run and all.
package tether

import (
	"os"
	"os/exec"
)

// Run is cmd.Run under a tether. file, which may be nil, is kept open until the
// command's processes are gone. peak is what the system says of its memory.
func Run(cmd *exec.Cmd, file *os.File) (peak int64, err error) { return run(cmd, file) }

// All tethers every process that is started with the "key=value" variables in
// env. dismiss spares whatever still runs.
func All(file *os.File) (env []string, dismiss func()) { return all(file) }
