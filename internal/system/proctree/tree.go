// Package proctree finds the processes of a command, measures them, and ends them.
//
// A command's [Tree] is every process that it started, wherever that has moved since,
// except daemons. A daemon has both lost its parent and left the command's session.
// It may serve other runs, so it is never counted or signalled. A [Meter] measures
// some trees together.
//
// Each system supplies examine, sessionOf, newChildLister, newGroupLister, groupCPU, reapedCPU,
// hasRunnableThread, visiblePID, hasMark, everyPID, readExactly, maySignal, and the methods by
// which a tree is signalled.
package proctree

import (
	"maps"
	"os"
	"slices"
	"sync"
	"time"
)

// A Scope says where the processes of a tree are to be found. Each field adds some.
type Scope struct {
	// Root is the first process. Its descendants are in the tree.
	Root int
	// Group is the process group that Root leads, or on Windows its job object.
	// It is 0 for a command that shares its caller's.
	Group int
	// Adopted says that the system hands the tree's orphans to this process. It may
	// have other children too, so only those in Group, or with Mark, are in the tree.
	Adopted bool
	// Mark is text that only the tree's processes have in their environment. On Linux
	// it finds the orphans that Group does not.
	Mark string
}

// A Watch lets its caller follow a command that somebody else runs. It must call
// start, which starts the command. Unless that fails, the runner calls ended once it
// has waited for the command, while the Scope is still valid.
type Watch func(start func() (Scope, error)) (ended func(), err error)

// Around returns a Watch that lets both w and another follow one command.
func (w Watch) Around(inner Watch) Watch {
	return func(start func() (Scope, error)) (func(), error) {
		var innerEnded func()
		outerEnded, err := w(func() (scope Scope, err error) {
			innerEnded, err = inner(func() (Scope, error) {
				scope, err = start()
				return scope, err
			})
			return scope, err
		})
		return func() {
			innerEnded()
			outerEnded()
		}, err
	}
}

// Spent is what the system says of a command that has ended.
type Spent struct {
	Peak int64         // bytes, or 0 if it does not say
	CPU  time.Duration // with that of the processes that the command has waited for
}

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
	hidden  bool // the system will not say what it uses
	forked  bool // it has not called exec, so it may have its parent's pages

	// runnable is set if its first thread works, or waits for a processor.
	runnable bool //nolint:unused,nolintlint // only Linux tells it with the rest

	cpu      time.Duration // its own
	childCPU time.Duration // of the children that it has waited for

	bytes        int64 // swapped out or not; without file-backed pages, and with shared ones in full
	mappedBytes  int64 // the part of bytes that is in shared mappings
	faultedBytes int64 // a page for each fault; it grows as shared pages are copied
}

// A Tree follows the processes of a Scope from one look to the next. It is for one
// goroutine at a time.
type Tree struct {
	scope    Scope
	root     int // scope.Root, as examine knows it
	session  int
	members  map[int]process // at the last look
	unmarked map[int]bool    // pids that are known not to have the Mark

	otherRuns    func() []int // see StopAt; may be nil
	hasOtherRuns bool         // the last look has met one of them

	ending         bool         // End has been called
	daemonSessions map[int]bool // at that moment
}

// New returns the tree of a scope. It must be called before Root is waited for: it
// notes when that began, so that no later owner of the pid is ever taken for it.
func New(scope Scope) *Tree { return newTree(scope, visiblePID(scope.Root)) }

func newTree(scope Scope, root int) *Tree {
	t := &Tree{scope: scope, root: root, members: map[int]process{}, unmarked: map[int]bool{}}
	first, lives := examine(root)
	if lives {
		t.members[root] = first
		t.session = sessionOf(root, first)
	} else {
		own, _ := examine(self())
		t.session = sessionOf(self(), own)
	}
	return t
}

// StopAt keeps some processes out of the tree, with all their descendants. otherRuns gives their
// pids, and is asked at each look.
func (t *Tree) StopAt(otherRuns func() []int) { t.otherRuns = otherRuns }

// ownGroup is this process's group, as examine knows it.
var ownGroup = sync.OnceValue(func() int {
	own, _ := examine(self())
	return own.group
})

// self returns this process's pid, as examine knows it.
func self() int { return visiblePID(os.Getpid()) }

// PIDs returns the tree's processes now, in order.
func (t *Tree) PIDs() []int {
	t.refresh(newWalk())
	return slices.Sorted(maps.Keys(t.members))
}

// refresh finds the tree's live processes, other than those that w has given to
// another tree.
func (t *Tree) refresh(w *walk) {
	w.found = make(map[int]process, len(t.members))
	if t.otherRuns != nil {
		w.stopAt(t.otherRuns())
	}
	if root, wasMember := t.members[t.root]; wasMember {
		w.add(t.root, func(p process) bool { return p.started == root.started })
	}
	if root, lives := w.found[t.root]; lives {
		t.session = sessionOf(t.root, root)
	}
	// What was a member and has not been found again has lost its parent.
	for pid, old := range t.members {
		w.add(pid, func(p process) bool { return p.started == old.started && !t.isDaemon(pid, p) })
	}
	// Orphans come last, so that a parent that has died meanwhile has left its own here.
	t.addOrphans(w)
	t.members = w.found
	t.hasOtherRuns = w.hasStopped
}

// isDaemon judges a process that has lost its parent. Once the tree is being ended there are
// no new daemons: a worker in a session of its own does not become one because we killed
// its parent.
func (t *Tree) isDaemon(pid int, p process) bool {
	if t.ending {
		return t.daemonSessions[sessionOf(pid, p)]
	}
	return sessionOf(pid, p) != t.session
}

// addOrphans collects the processes that lost their parent before any look saw them.
func (t *Tree) addOrphans(w *walk) {
	innerGroups := t.innerGroups(w)
	if t.scope.Adopted {
		for _, pid := range w.childrenOf(self(), process{}) {
			w.add(pid, func(p process) bool {
				return !t.isDaemon(pid, p) && (p.group == t.root || innerGroups[p.group] || t.hasMark(pid))
			})
		}
		return
	}

	for group := range innerGroups {
		w.addGroup(group)
	}
	if t.scope.Group != 0 {
		w.addGroup(t.scope.Group)
	} else if t.scope.Mark != "" {
		for _, pid := range w.possibleOrphans(t.ending) {
			if !w.taken[pid] && t.hasMark(pid) {
				w.add(pid, func(p process) bool { return !t.isDaemon(pid, p) && !t.hasMark(p.parent) })
			}
		}
	}
}

// innerGroups returns the process groups that have been made inside the tree, as a nested
// heavy-lock makes one for its command. It goes by the last look and the present one.
func (t *Tree) innerGroups(w *walk) map[int]bool {
	groups := map[int]bool{}
	for _, members := range []map[int]process{t.members, w.found} {
		for pid, p := range members {
			isRootsGroup := t.scope.Group != 0 && p.group == t.root
			if p.group != 0 && p.group != ownGroup() && !isRootsGroup && sessionOf(pid, p) == t.session {
				groups[p.group] = true
			}
		}
	}
	// A group whose leader lives outside the tree is somebody else's, perhaps by a reused pid.
	maps.DeleteFunc(groups, func(leader int, _ bool) bool {
		if _, isMember := w.found[leader]; isMember {
			return false
		}
		_, lives := examine(leader)
		return lives
	})
	return groups
}

// hasMark reports whether a process has the scope's Mark.
func (t *Tree) hasMark(pid int) bool {
	if t.scope.Mark == "" || t.unmarked[pid] {
		return false
	}
	has, settled := hasMark(pid, t.scope.Mark)
	if !has && settled {
		t.unmarked[pid] = true
	}
	return has
}

// Survivors returns the processes that a command which has ended may have left,
// daemons too. It can include a few that are not the command's, so none may be
// signalled on its word.
func Survivors(scope Scope) []int {
	scope.Root = 0 // its pid may be another's by now
	return slices.Collect(maps.Keys(New(scope).withDaemons()))
}

// withDaemons finds, as far as it can, the tree's orphans in any session.
func (t *Tree) withDaemons() map[int]process {
	w := newWalk()
	if t.scope.Adopted {
		// Servers write their title over their environment, and so lose the mark.
		for _, pid := range w.childrenOf(self(), process{}) {
			w.add(pid, func(p process) bool {
				return sessionOf(pid, p) != t.session || p.group == t.scope.Group || t.hasMark(pid)
			})
		}
		return w.found
	}
	for _, pid := range everyPID() {
		if t.hasMark(pid) {
			w.add(pid, always)
		}
	}
	return w.found
}
