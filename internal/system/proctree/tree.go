// Package proctree finds the processes of a command, measures them, and ends them.
//
// A command's tree is every process that it started, wherever that has moved since,
// except daemons. A daemon has both lost its parent and left the command's session.
// It may serve other runs, so it is never counted or signalled.
//
// Each system supplies examine, sessionOf, ownSession, newChildLister, groupMembers,
// markedOrphans, exactOvercount, visibleScope, terminate and kill.
package proctree

import (
	"maps"
	"slices"
	"time"
)

// A Scope says where the processes of a tree are to be found. Each field adds some.
type Scope struct {
	// Root is the first process. Its descendants are in the tree.
	Root int
	// Group is the process group that Root leads, or on Windows its job object.
	// It is 0 for a command that shares its caller's.
	Group int
	// Adopter is a process to which the system hands the tree's orphans, or 0. Its
	// children are in the tree, except for daemons and those in ForeignGroups.
	Adopter int
	// ForeignGroups are the groups of the Adopter itself, and of the children that
	// it had before the command.
	ForeignGroups []int
	// Mark is text in the environment of the tree's processes. On Linux it finds the
	// orphans in this process's own group.
	Mark string
}

// A Watch lets its caller follow a command that somebody else runs. It must call
// start, which starts the command. Unless that fails, the runner calls ended once it
// has waited for the command, while the Scope is still valid.
type Watch func(start func() (Scope, error)) (ended func(), err error)

// Unwatched is the Watch of a caller that has no interest.
func Unwatched(start func() (Scope, error)) (ended func(), err error) {
	_, err = start()
	return func() {}, err
}

// A process is one live member of a tree, at one moment. A system leaves out what it
// cannot tell.
type process struct {
	started int64 // in the system's own unit; tells a reused pid from the first
	parent  int
	group   int
	session int //nolint:unused,nolintlint // only Linux tells it with the rest
	threads int //nolint:unused,nolintlint // only Linux lists children by thread
	stopped bool
	cpu     time.Duration // with that of the children that it has waited for
	bytes   int64         // without file-backed pages, and with shared ones in full

	// sharedAtMost is the part of bytes that another process may count too.
	sharedAtMost int64
	faultedBytes int64 // a page for each fault; it grows as shared pages are copied
}

// A Tree follows the processes of a Scope from one sample to the next. It is for one
// goroutine at a time.
type Tree struct {
	scope   Scope
	session int
	members map[int]process // at the last sample; nil before the first
	// keepDaemons is set while the tree is ended: a worker in a session of its own
	// does not become a daemon because we killed its parent.
	keepDaemons bool
	unmarked    map[int]bool // pids that are known not to have the Mark

	bytes  int64 // at the last sample
	cpu    time.Duration
	shared sharedPages
}

// New returns the tree of a scope. It looks at no process yet.
func New(scope Scope) *Tree { return &Tree{scope: scope, unmarked: map[int]bool{}} }

// Usage is a tree at one moment. All is zero on a system that cannot measure it.
type Usage struct {
	Bytes   int64         // without file-backed pages; a page that processes share counts once
	Unseen  int64         // how many more it may use: shared pages copied since the last exact reading
	CPU     time.Duration // the processor time that has been seen since the first sample
	Stopped bool          // a signal has stopped the first process
	Work    int           // about how many files or calls the sample took
}

// Sample measures the tree. Where its processes share pages, the figure is estimated
// between exact readings, which are dear and so are rationed.
func (t *Tree) Sample() Usage {
	before := t.members
	work := t.refresh()
	for pid, p := range t.members {
		t.cpu += max(0, p.cpu-before[pid].cpu)
	}
	t.bytes = t.shared.total(t.members, sparing)
	return Usage{
		Bytes:   t.bytes,
		Unseen:  t.shared.copiedAtMost(t.members),
		CPU:     t.cpu,
		Stopped: t.members[t.scope.Root].stopped,
		Work:    work,
	}
}

// ExactBytes corrects the last sample's bytes, for a figure that a command may be ended
// on. Its ration of exact readings is far larger. If no pages are shared, it is free.
func (t *Tree) ExactBytes() int64 {
	t.bytes = t.shared.total(t.members, generous)
	return t.bytes
}

// PIDs returns the tree's processes now, in order.
func (t *Tree) PIDs() []int {
	t.refresh()
	return slices.Sorted(maps.Keys(t.members))
}

// refresh finds the tree's live processes, and returns the work that it took.
func (t *Tree) refresh() (work int) {
	scope := visibleScope(t.scope)
	w := walk{found: map[int]process{}, children: newChildLister()}
	if t.members == nil { // later, the pid may be another's
		w.add(scope.Root, func(process) bool { return true })
		t.session = ownSession()
		if root, lives := w.found[scope.Root]; lives {
			t.session = sessionOf(scope.Root, root)
		}
	}
	if root, wasMember := t.members[scope.Root]; wasMember {
		w.add(scope.Root, func(p process) bool { return p.started == root.started })
	}
	if scope.Adopter != 0 {
		for _, pid := range w.childrenOf(scope.Adopter, process{}) {
			w.add(pid, func(p process) bool {
				return sessionOf(pid, p) == t.session && !slices.Contains(scope.ForeignGroups, p.group)
			})
		}
	} else if scope.Group != 0 {
		for _, pid := range groupMembers(scope.Group) {
			w.add(pid, func(process) bool { return true })
		}
	}
	// What was a member and has not been found again has lost its parent.
	for pid, old := range t.members {
		w.add(pid, func(p process) bool {
			return p.started == old.started && (t.keepDaemons || sessionOf(pid, p) == t.session)
		})
	}
	if scope.Mark != "" {
		orphans, scanWork := markedOrphans(scope.Mark, w.found, t.unmarked)
		w.work += scanWork
		for _, pid := range orphans {
			w.add(pid, func(process) bool { return true })
		}
	}
	t.members = w.found
	return w.work
}

// A childLister returns the children of a process, and the work that it took.
type childLister func(pid int, p process) (children []int, work int)

// A walk collects processes with their descendants.
type walk struct {
	found    map[int]process
	children childLister
	work     int
}

// add collects a process and its descendants, if it lives and belongs says so.
func (w *walk) add(pid int, belongs func(process) bool) {
	if _, done := w.found[pid]; done || pid <= 0 {
		return
	}
	p, lives := examine(pid)
	w.work += 2
	if !lives || !belongs(p) {
		return
	}
	w.found[pid] = p
	for _, child := range w.childrenOf(pid, p) {
		w.add(child, func(process) bool { return true })
	}
}

func (w *walk) childrenOf(pid int, p process) []int {
	children, work := w.children(pid, p)
	w.work += work
	return children
}

// Inspect measures another process that holds the lock, with its command. Stopped
// says that it, or a child of it, is stopped.
func Inspect(holder int) Usage {
	w := walk{found: map[int]process{}, children: newChildLister()}
	root, lives := examine(holder)
	if !lives {
		return Usage{}
	}
	w.found[holder] = root
	usage := Usage{Stopped: root.stopped}
	for _, pid := range w.childrenOf(holder, root) {
		// A child in another session is a daemon that the holder has adopted.
		w.add(pid, func(p process) bool { return sessionOf(pid, p) == sessionOf(holder, root) })
		usage.Stopped = usage.Stopped || w.found[pid].stopped
	}
	usage.Bytes = new(sharedPages).total(w.found, sparing)
	return usage
}
