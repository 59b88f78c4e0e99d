// Package memory measures what processes use, and what the machine has.
//
// Each system supplies self, children, footprint, marks, Total and Available.
package memory

// A Tree is a process and all that descends from it, in whatever group.
type Tree struct {
	Root int
	seen []int // at the last sample, so that an orphan is still followed
}

// Sample returns the memory of the tree, without file-backed pages, or 0 where
// that cannot be measured. work counts the system's files or calls that it took.
func (t *Tree) Sample() (bytes int64, work int) {
	pending := append([]int{t.Root}, t.seen...)
	found := map[int]bool{}
	t.seen = nil
	below := children()
	for ; len(pending) > 0; pending = pending[1:] {
		pid := pending[0]
		if found[pid] {
			continue
		}
		found[pid] = true
		if used, ok := footprint(pid); ok {
			more, reads := below(pid)
			bytes = bytes + used
			work = work + 1 + reads
			t.seen = append(t.seen, pid)
			pending = append(pending, more...)
		}
	}
	return bytes, work
}
