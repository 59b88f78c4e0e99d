package acquire

import (
	"os"
	"slices"
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/lock/steps"
	"github.com/heavylock/heavy-lock/internal/schedule/forecast"
	"github.com/heavylock/heavy-lock/internal/system/proc"
)

// Tools such as Turborepo, sudo and env -i drop the variables by which a run joins the hold
// around it. The run would then wait for its own ancestor, for ever. So it looks for its outer
// run among the processes above it.
//
// Being the holder's descendant is not enough. In "heavy-lock -- a & heavy-lock -- b", bash
// replaces itself with the second, and so leaves it the first as a child. It takes one of these:
//
//   - This process descends from a command that the holder has started in its hold.
//   - This process has the hold's id, or one between it and the holder has.

// A relative is this process, or one of its ancestors.
type relative struct{ pid, group int }

// lineage returns this process and its ancestors, nearest first.
func lineage() (all []relative) {
	for pid := os.Getpid(); pid > 0; {
		state, err := proc.Stat(pid)
		if err != nil {
			break
		}
		all = append(all, relative{pid: pid, group: state.Group})
		pid = state.Parent
	}
	return all
}

// traceOuterRun returns the holder of the lock at path, and this process's address in that hold, if
// the process is part of a holder's work. ownID is the hold's id if the process has that, or "".
func traceOuterRun(path, ownID string) (holder *record.Holder, address steps.Address, found bool) {
	// A holder publishes its command's pid just after the start, and may be slower than we are.
	const patience = 2 * time.Second
	relatives := sync.OnceValue(lineage)
	for began := time.Now(); time.Since(began) < patience; time.Sleep(time.Millisecond) {
		view, _ := lock.New(path).Look() // the attempt that follows reports any error
		mayBeStarting := false
		for _, run := range (forecast.Planner{LockPath: path}).Running(view.Holder) {
			if run.Terms.Foreign() || run.PID == os.Getpid() {
				continue
			}
			link := linkTo(run, relatives())
			if link.isCommands || link.isDescendant && (ownID == view.Holder.ID || link.inherited.id == view.Holder.ID) {
				return view.Holder, link.address(path, view.Holder.ID), true
			}
			mayBeStarting = mayBeStarting || link.isDescendant && slices.Contains(run.Terms.Commands, record.Starting)
		}
		if !mayBeStarting {
			break
		}
	}
	return nil, steps.Address{}, false
}

// A link is what ties this process to a run that has the lock.
type link struct {
	run          forecast.Row
	isDescendant bool
	isCommands   bool        // it descends from one of the run's commands, or is in its process group
	between      []int       // the processes between the two, nearest first
	inherited    inheritance // of the nearest of those that has an id
}

// linkTo reads the environments of the processes between this one and a run, and of no others.
func linkTo(run forecast.Row, relatives []relative) link {
	l := link{run: run}
	if at := slices.IndexFunc(relatives, func(r relative) bool { return r.pid == run.PID }); at > 0 {
		l.isDescendant = true
		relatives = relatives[:at]
	}
	// Where orphans go to pid 1, only the group still tells whose they are.
	l.isCommands = slices.ContainsFunc(relatives, func(r relative) bool {
		return slices.Contains(run.Terms.Commands, r.pid) || r.group != 0 && slices.Contains(run.Terms.Commands, r.group)
	})
	if !l.isDescendant {
		return l
	}

	for _, r := range relatives[1:] {
		l.between = append(l.between, r.pid)
		if l.inherited.id == "" {
			getenv, _ := proc.Getenv(r.pid) // one that cannot be read has no id, and is passed over
			l.inherited = inheritanceFrom(getenv)
		}
	}
	return l
}

// address returns this process's place in the hold with an id.
func (l link) address(path, holdID string) steps.Address {
	address := l.inherited.address
	owners := l.between
	if address.Hold != holdID {
		if !record.SafeInPath(l.run.ID) { // it is another implementation's
			return steps.Address{}
		}
		address = steps.Address{Hold: holdID, Run: l.run.ID}
		if l.isCommands { // a Go program's commands are steps of its own
			owners = append(owners, l.run.PID)
		}
	}
	// A step's own environment names its parent. To wait for that step would never end.
	address.Chain = steps.Of(path, address.Run).Innermost(address.Chain, owners)
	return address
}
