package plan

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// A Load is a run that has the lock or has given way, as the guard sees it.
type Load struct {
	Use       int64 // bytes, now
	Need      int64 // the bytes that were allowed for it
	NeedGiven bool  // the user gave Need, which was not learned
	Unplanned bool  // nothing was allowed for it, so all that it uses is over its need
	// OutsideBudget says that it counts only for the machine: the budget is for those who have the lock.
	OutsideBudget bool
	Began         time.Time
	Guarded       bool // when it is named, it can end half of what it uses
	Ending        bool // it is ending its command now
}

// Memory is what the loads have between them, in bytes.
type Memory struct {
	Budget int64
	Machine
}

// A Shortage is what has run short.
type Shortage int

// The shortages.
const (
	NoShortage Shortage = iota
	BudgetShort
	MachineShort
)

// Limit is the budget, or a larger need that a user gave. A learned need never raises
// it, or a leak would earn itself more each time.
func (m Memory) Limit(loads []Load) int64 {
	limit := m.Budget
	for _, load := range loads {
		if load.NeedGiven && !load.OutsideBudget {
			limit = max(limit, load.Need)
		}
	}
	return limit
}

// overBudget is below 0 while the loads are within the limit.
func (m Memory) overBudget(loads []Load) int64 {
	over := -m.Limit(loads)
	for _, load := range loads {
		if !load.OutsideBudget {
			over += load.Use
		}
	}
	return over
}

// Room is how much the loads can grow before memory is short. It is below 0 if it is.
func (m Memory) Room(loads []Load) int64 {
	room := -m.overBudget(loads)
	if m.Available > 0 {
		room = min(room, m.Left()-m.Reserve())
	}
	if m.Short() {
		room = min(room, -1)
	}
	return room
}

// excess is how far a load is over its need, which counts for no more than a limit.
func (l Load) excess(limit int64) int64 {
	if l.Unplanned {
		return l.Use
	}
	return l.Use - min(l.Need, limit)
}

// Evict names at most one of the loads to be ended, by its index, and says why. With
// NoShortage it names none. It follows the eviction of Kubernetes: whoever is furthest
// over what it asked for goes first. Pausing would not do, since a stopped process
// keeps its memory, and may hold a lock that the others need.
func Evict(loads []Load, memory Memory) (victim int, why Shortage) {
	for _, load := range loads {
		if load.Ending { // its memory is on its way back
			return 0, NoShortage
		}
	}
	limit := memory.Limit(loads)
	if over := memory.overBudget(loads); over > 0 {
		// If those who can be ended have not caused it, ending one would punish the wrong run.
		inBudget := slices.Clone(loads)
		for i := range inBudget {
			if inBudget[i].OutsideBudget {
				inBudget[i] = Load{}
			}
		}
		victim, excesses := furthestOver(inBudget, limit, 0)
		if excesses >= over && !outdone(inBudget, victim, limit) {
			return victim, BudgetShort
		}
	}
	if memory.Short() {
		matters := memory.Total / 20 // ending less than this would not help
		// Runs may differ in their limits, and must all name the same one. So no limit applies.
		if victim, excesses := furthestOver(loads, math.MaxInt64, matters); excesses > 0 {
			return victim, MachineShort
		}
		if victim, found := youngest(loads, matters); found {
			return victim, MachineShort
		}
	}
	return 0, NoShortage
}

// furthestOver looks at the guarded loads that use at least minUse. It returns the one
// that is furthest over its need, and by how much they are over between them.
func furthestOver(loads []Load, limit, minUse int64) (index int, excesses int64) {
	var largest int64
	for i, load := range loads {
		excess := load.excess(limit)
		if !load.Guarded || load.Use < minUse || excess <= 0 {
			continue
		}
		excesses += excess
		if excess >= largest {
			index = i
			largest = excess
		}
	}
	return index, excesses
}

// outdone reports whether an unguarded load is at least as far over its need as one other.
func outdone(loads []Load, other int, limit int64) bool {
	return slices.ContainsFunc(loads, func(load Load) bool {
		return !load.Guarded && load.excess(limit) >= loads[other].excess(limit)
	})
}

// youngest returns the guarded load that began last, of those that use at least minUse.
func youngest(loads []Load, minUse int64) (index int, found bool) {
	for i, load := range loads {
		if load.Guarded && load.Use >= minUse && (!found || !load.Began.Before(loads[index].Began)) {
			index = i
			found = true
		}
	}
	return index, found
}

// Cover says which parts of a hold go when it is named: the largest, until half of its
// use is covered. parts has the bytes that ending each would give back. It returns
// their indexes, or none if they do not come to half, and so the hold is not guarded.
func Cover(parts []int64, use int64) []int {
	largestFirst := make([]int, len(parts))
	for i := range parts {
		largestFirst[i] = i
	}
	slices.SortStableFunc(largestFirst, func(a, b int) int { return cmp.Compare(parts[b], parts[a]) })
	var covered int64
	for n, i := range largestFirst {
		covered += parts[i]
		if covered > 0 && 2*covered >= use {
			return largestFirst[:n+1]
		}
	}
	return nil
}
