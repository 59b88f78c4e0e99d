package acquire

import (
	"slices"

	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/lock/share"
	"github.com/heavylock/heavy-lock/internal/lock/steps"
	"github.com/heavylock/heavy-lock/internal/request"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/settings"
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
	if in.id != "" {
		// A hold of this very process must be counted, or it could end under the caller.
		if handle, isOwn := joinOwn(path, in); isOwn {
			return handle
		}
		if holder := in.holder(path); holder != nil {
			return joinByID(path, holder, in)
		}
	}
	if !tracesAncestors {
		return nil
	}
	holder, address, found := traceOuterRun(path, "")
	if !found {
		return nil
	}
	return newHandle(&target{id: holder.ID, path: path, shared: holder.Terms.Shares(), address: address})
}

// joinByID joins the hold whose id the caller has inherited. A tool may have passed on the id
// and dropped the address, which the caller needs if the hold is shared or limits its steps.
func joinByID(path string, holder *record.Holder, in inheritance) *Handle {
	shared := holder.Terms.Shares()
	if in.address.Run == "" && (shared || steps.AnyLimit(path)) {
		_, address, found := traceOuterRun(path, in.id)
		in.address = address
		// The id outlasts any one member. So if none is above this process, its outer run has
		// left, unless that is one whose process cannot be seen from here.
		members := forecast.Planner{LockPath: path}.Running(holder)
		if shared && !found && !slices.ContainsFunc(members, func(row forecast.Row) bool { return row.Terms.Foreign() }) {
			return nil
		}
	}
	return newHandle(&target{id: in.id, path: path, shared: shared, address: in.address})
}

// holder returns the record of the lock at path, or nil if the outer run does not have that any
// more. If it has left a shared hold, the id admits nobody, though the hold goes on.
func (in inheritance) holder(path string) *record.Holder {
	holder := lock.New(path).HolderWithID(in.id)
	if holder != nil && holder.Terms.Shares() && in.address.Run != "" && !share.Of(path).Lists(in.address.Run) {
		return nil
	}
	return holder
}
