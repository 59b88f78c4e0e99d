package acquire

import (
	"os"
	"slices"

	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/lock/share"
	"github.com/heavylock/heavy-lock/internal/lock/steps"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/settings"
	"github.com/heavylock/heavy-lock/internal/system/proc"
)

// An inheritance is what a process has been told of the hold around it.
type inheritance struct {
	id      string        // "" if it has been told nothing
	address steps.Address // zero if the outer run gave none
}

func inheritanceFrom(getenv func(string) string) inheritance {
	in := inheritance{id: getenv(settings.EnvID), address: steps.ParseAddress(getenv(settings.EnvRun))}
	if in.address.Hold != in.id { // it is left over from an earlier hold
		in.address = steps.Address{}
	}
	return in
}

// joinOuterRun applies rule 7: it returns a handle on the hold around the caller, or nil
// if there is none that has the lock at path.
func joinOuterRun(req request.Request, path string, tracesAncestors bool) *Handle {
	in := inheritanceFrom(req.Getenv)
	if in.id == "" && tracesAncestors {
		in = recoverInheritance(path)
	}
	if in.id == "" {
		return nil
	}
	// A hold of this very process must be counted, or it could end under the caller.
	if handle, isOwn := joinOwn(path, in); isOwn {
		return handle
	}
	shared, holds := in.holds(path)
	if !holds {
		return nil
	}
	return newHandle(&target{id: in.id, path: path, shared: shared, address: in.address})
}

// holds reports whether the outer run still has the lock at path, and whether it shares
// that. If it has left a shared hold, the id admits nobody, though the hold goes on.
func (in inheritance) holds(path string) (shared, holds bool) {
	holder := lock.New(path).HolderWithID(in.id)
	if holder == nil {
		return false, false
	}
	shared = holder.Terms.Shares()
	return shared, !shared || in.address.Run == "" || share.Of(path).Lists(in.address.Run)
}

// recoverInheritance finds the variables that a tool such as Turborepo has dropped on
// the way from the holder to this process. It returns the zero value if there are none.
//
// Being the holder's descendant is not enough: in "heavy-lock -- a & heavy-lock -- b",
// bash replaces itself with the second, and so leaves it the first as a child. So a
// process between the two must have the id. No other's environment is read.
func recoverInheritance(path string) inheritance {
	view, _ := lock.New(path).Look() // the attempt that follows reports any error
	if view.Holder == nil {
		return inheritance{}
	}
	between := ancestorsBelow(forecast.Planner{LockPath: path}.HolderPIDs(view.Holder))
	for i, pid := range between {
		getenv, _ := proc.Getenv(pid) // one that cannot be read has no id, and is passed over
		in := inheritanceFrom(getenv)
		if in.id == "" {
			continue
		}
		if in.id != view.Holder.ID {
			break
		}
		if in.address.Run != "" {
			// A step's own environment names its parent. To wait for that step would never end.
			in.address.Chain = steps.Of(path, in.address.Run).Innermost(in.address.Chain, between[:i+1])
		}
		return in
	}
	return inheritance{}
}

// ancestorsBelow returns the ancestors of this process, nearest first, up to but without
// the first that is one of holders. If none is, it returns none.
func ancestorsBelow(holders []int) (between []int) {
	for pid := range proc.Ancestors(os.Getpid()) {
		if slices.Contains(holders, pid) {
			return between
		}
		between = append(between, pid)
	}
	return nil
}
