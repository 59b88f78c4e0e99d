//go:build linux || windows

package proctree

import "github.com/heavylock/heavy-lock/internal/system/proc"

// listFromTable serves children from one reading of every process.
func listFromTable() childLister {
	all, _ := proc.Every()
	byParent := map[int][]int{}
	for pid, state := range all {
		byParent[state.Parent] = append(byParent[state.Parent], pid)
	}
	unreported := len(all)
	return func(pid int, _ process) (children []int, work int) {
		work = unreported
		unreported = 0
		return byParent[pid], work
	}
}
