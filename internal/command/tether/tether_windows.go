package tether

import (
	"os/exec"
	"sync"

	"golang.org/x/sys/windows"

	"github.com/heavylock/heavy-lock/internal/command/winjob"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// The system ends a job as it closes our handles, so the files need no keeping.

func (Tether) run(cmd *exec.Cmd, watch proctree.Watch) (proctree.Spent, error) {
	return winjob.Run(cmd, watch)
}

// own is a job with this process in it, and so all that it starts from then on.
// A process cannot leave a job, so there is only ever one.
var own = sync.OnceValues(func() (winjob.Job, error) {
	j, err := winjob.New()
	if err == nil {
		err = windows.AssignProcessToJobObject(windows.Handle(j), windows.CurrentProcess())
	}
	return j, err
})

func (t Tether) all() (env []string, dismiss func()) {
	j, err := own()
	if err == nil {
		err = j.Arm(true)
	}
	if err != nil {
		t.warn(err)
		return nil, func() {}
	}
	return nil, func() { _ = j.Arm(false) }
}
