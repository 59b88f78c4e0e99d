package tether

import (
	"os"
	"os/exec"
)

// A Tether has nothing to do: on Windows no run holds the lock.
type Tether struct{}

func New(*os.File) *Tether              { return nil }
func (*Tether) Env() []string           { return nil }
func (*Tether) Dismiss()                {}
func (*Tether) run(cmd *exec.Cmd) error { return cmd.Run() }
