package hold

import (
	"os"
	"slices"
	"strings"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/tenure"
	"github.com/heavylock/heavy-lock/internal/tether"
)

// An environment keeps the variables of a hold in the process's own, for as
// long as any caller wants them there. Callers that bring their own holds have
// separate shares, so the count cannot be a share's.
type environment struct {
	holds   []*heavylock.Hold // one for each caller; the last is in force
	undo    func()
	dismiss func() // the tether
}

func (e *environment) add(hold *heavylock.Hold) {
	if hold.Env() == nil {
		return
	}
	if e.holds = append(e.holds, hold); len(e.holds) > 1 {
		setenv(hold.Env())
		return
	}
	marks, dismiss := tether.All(tenure.Of(hold).Gate())
	e.undo, e.dismiss = setenv(append(hold.Env(), marks...)), dismiss
}

func (e *environment) remove(hold *heavylock.Hold) {
	i := slices.Index(e.holds, hold)
	if i < 0 {
		return
	}
	if e.holds = slices.Delete(e.holds, i, i+1); len(e.holds) > 0 {
		setenv(e.holds[len(e.holds)-1].Env())
		return
	}
	e.undo()
	e.dismiss()
}

// setenv sets "key=value" variables, and returns a function that undoes it.
func setenv(variables []string) (undo func()) {
	var undos []func() error
	for _, variable := range variables {
		key, value, _ := strings.Cut(variable, "=")
		if old, wasSet := os.LookupEnv(key); wasSet {
			undos = append(undos, func() error { return os.Setenv(key, old) })
		} else {
			undos = append(undos, func() error { return os.Unsetenv(key) })
		}
		_ = os.Setenv(key, value) // fails only on a NUL, which no path that worked can have
	}
	return func() {
		for _, undo := range undos {
			_ = undo()
		}
	}
}
