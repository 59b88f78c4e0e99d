package proctree

import (
	"maps"
	"slices"
)

// Offspring gives a tree of its own to each child that this process starts, by
// whatever means, after [NewOffspring]. It leaves out children in other process
// groups, such as a shared hold's keeper. It is for one goroutine at a time.
type Offspring struct {
	older map[int]int64 // when each earlier child started, by pid
	trees map[int]*Tree // by root
}

// NewOffspring notes the children that this process has already.
func NewOffspring() *Offspring {
	o := &Offspring{older: map[int]int64{}, trees: map[int]*Tree{}}
	for pid, child := range childrenInOwnGroup() {
		o.older[pid] = child.started
	}
	return o
}

// Trees returns a tree for each such child, for as long as any of that tree lives.
func (o *Offspring) Trees() []*Tree {
	maps.DeleteFunc(o.trees, func(_ int, tree *Tree) bool { return len(tree.members) == 0 })
	for pid, child := range childrenInOwnGroup() {
		started, wasThere := o.older[pid]
		isOlder := wasThere && started == child.started
		if !isOlder && o.trees[pid] == nil {
			o.trees[pid] = newTree(Scope{}, pid)
		}
	}
	return slices.Collect(maps.Values(o.trees))
}

func childrenInOwnGroup() map[int]process {
	own, _ := examine(self())
	children := map[int]process{}
	for _, pid := range newWalk().childrenOf(self(), own) {
		if child, lives := examine(pid); lives && child.group == own.group {
			children[pid] = child
		}
	}
	return children
}
