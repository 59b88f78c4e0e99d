package proctree

// A childLister returns the children of a process, and the work that it took.
type childLister func(pid int, p process) (children []int, work int)

// A groupLister returns the members of a process group, and the work that it took.
type groupLister func(group int) (members []int, work int)

// A walk collects processes with their descendants, for one tree after another. It
// gives no process to two of them.
type walk struct {
	found    map[int]process // for the present tree
	taken    map[int]bool    // for any
	children childLister
	groups   groupLister

	stops      map[int]bool // the processes that belong to other runs
	hasStopped bool         // it has met one of them
	work       int          // about how many files or calls it has taken
}

func newWalk() *walk {
	return &walk{found: map[int]process{}, taken: map[int]bool{}, children: newChildLister(), groups: newGroupLister()}
}

func always(process) bool { return true }

// add collects a process and its descendants, if it lives and belongs says so.
func (w *walk) add(pid int, belongs func(process) bool) {
	if w.taken[pid] || pid <= 0 {
		return
	}
	p, lives := examine(pid)
	w.work += 2
	if lives && w.stops[pid] {
		w.hasStopped = true
		w.leaveOut(pid, p)
		return
	}
	if !lives || !belongs(p) {
		return
	}
	w.found[pid] = p
	w.taken[pid] = true
	for _, child := range w.childrenOf(pid, p) {
		w.add(child, always)
	}
}

func (w *walk) stopAt(pids []int) {
	w.stops = map[int]bool{}
	for _, pid := range pids {
		w.stops[visiblePID(pid)] = true
	}
}

// leaveOut keeps a process and its descendants from being collected by any other way.
func (w *walk) leaveOut(pid int, p process) {
	w.taken[pid] = true
	delete(w.found, pid)
	for _, child := range w.childrenOf(pid, p) {
		if c, lives := examine(child); lives {
			w.leaveOut(child, c)
		}
	}
}

// addGroup collects the members of a process group, and their descendants.
func (w *walk) addGroup(group int) {
	for _, pid := range w.membersOf(group) {
		w.add(pid, always)
	}
}

func (w *walk) membersOf(group int) []int {
	members, work := w.groups(group)
	w.work += work
	return members
}

func (w *walk) childrenOf(pid int, p process) []int {
	children, work := w.children(pid, p)
	w.work += work
	return children
}

// possibleOrphans returns where to look for the orphans of a command that shares this
// process's group: in that group, or with everywhere set in all processes.
func (w *walk) possibleOrphans(everywhere bool) []int {
	if everywhere {
		return everyPID()
	}
	return w.membersOf(ownGroup())
}
