package hold

import (
	"slices"

	"github.com/heavylock/heavy-lock/internal/acquire"
	"github.com/heavylock/heavy-lock/internal/system/variables"
)

// An environment keeps the variables of a hold in the process's own, for as long
// as any caller wants them there. Callers that bring their own holds have separate
// sessions, so the count cannot be a session's. It is guarded by mu.
type environment struct {
	handles       []*acquire.Handle // one for each caller; the last is in force
	restore       func()            // puts back the variables from before the first
	dismissTether func()
}

// add puts a hold's variables in force. The first call also tethers the process's
// children, so that they end if it dies.
func (e *environment) add(handle *acquire.Handle) {
	if handle.Env() == nil { // under CI
		return
	}
	e.handles = append(e.handles, handle)
	if len(e.handles) > 1 {
		variables.Set(handle.Env())
		return
	}
	marks, dismiss := handle.TetherAll()
	e.restore = variables.Set(append(handle.Env(), marks...))
	e.dismissTether = dismiss
}

// remove undoes one add.
func (e *environment) remove(handle *acquire.Handle) {
	i := slices.Index(e.handles, handle)
	if i < 0 {
		return
	}
	e.handles = slices.Delete(e.handles, i, i+1)
	if len(e.handles) > 0 {
		variables.Set(e.handles[len(e.handles)-1].Env())
		return
	}
	e.restore()
	e.dismissTether()
}
