// Package tether ends a library user's commands if its process ends first. They
// stay in that process's group and keep its terminal, so no one signal can
// reach them: a guard finds them instead. It knows nothing of locks.
//
// Each system supplies a Tether, with New, Env, Dismiss and run.
package tether

import (
	"os"
	"os/exec"
)

// Run is cmd.Run under a tether of its own. The guard keeps file, which may be
// nil, open until the command's processes are gone.
func Run(cmd *exec.Cmd, file *os.File) error {
	t := New(file)
	defer t.Dismiss()
	cmd.Env = append(cmd.Environ(), t.Env()...)
	return t.run(cmd)
}
