//go:build !darwin

package memory

import "github.com/heavylock/heavy-lock/internal/system/proc"

// byParent serves children from a table of every process.
func byParent() func(int) ([]int, int) {
	all, _ := proc.Every()
	below := map[int][]int{}
	work := len(all)
	for pid, state := range all {
		below[state.Parent] = append(below[state.Parent], pid)
	}
	return func(pid int) (pids []int, reads int) {
		reads = work
		work = 0
		return below[pid], reads
	}
}
