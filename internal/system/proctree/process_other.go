//go:build !linux

package proctree

// Only Linux lets one process read another's environment, shows a shared page in
// each process's figure, or can have a /proc from another namespace.

func markedOrphans(string, map[int]process, map[int]bool) (orphans []int, work int) { return nil, 0 }

func exactOvercount(int) int64 { return 0 }

func visibleScope(scope Scope) Scope { return scope }
