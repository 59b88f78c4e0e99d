package proctree

// A childLister returns the children of a process, and the work that it took.
type childLister func(pid int, p process) (children []int, work int)

// A walk collects processes with their descendants, for one tree after another. It
// gives no process to two of them.
type walk struct {
	found    map[int]process // for the present tree
	taken    map[int]bool    // for any
	children childLister
	ownGroup []int // nil until it is needed
	work     int   // about how many files or calls it has taken
}

func newWalk() *walk {
	return &walk{found: map[int]process{}, taken: map[int]bool{}, children: newChildLister()}
}

func always(process) bool { return true }

// add collects a process and its descendants, if it lives and belongs says so.
func (w *walk) add(pid int, belongs func(process) bool) {
	if w.taken[pid] || pid <= 0 {
		return
	}
	p, lives := examine(pid)
	w.work += 2
	if !lives || !belongs(p) {
		return
	}
	w.found[pid] = p
	w.taken[pid] = true
	for _, child := range w.childrenOf(pid, p) {
		w.add(child, always)
	}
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
	if w.ownGroup == nil {
		const scanWork = 20
		w.ownGroup = ownGroupMembers()
		w.work += scanWork
	}
	return w.ownGroup
}
