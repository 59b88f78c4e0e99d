// Package steps makes the locked commands inside one run's hold take turns. They are
// its steps, and the run is their outer run. docs/protocol.md has the files.
//
// The rule is that of Make's jobserver, so no step waits for its own ancestor. A limit
// has so many turns. A step lends its own to one of its steps at a time, and any
// other needs a free one. So the turns in use are the steps that have none beneath them.
// The outer run may set a limit, and so may any run inside it, for what is beneath that run.
//
// Exclusion between holds never depends on this package.
package steps

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/heavylock/heavy-lock/internal/lock/record"
)

// A Chain names a step: eight hex digits for each step that it is beneath, and eight
// for itself. The empty Chain is the outer run. With all of its ancestors in its name, a
// step keeps its place in the tree when one of them ends.
type Chain string

// NewChild returns the chain of a new step beneath c.
func (c Chain) NewChild() Chain { return c + Chain(fmt.Sprintf("%08x", rand.Uint32())) }

// isWithin reports whether c is another, or is beneath it.
func (c Chain) isWithin(other Chain) bool { return strings.HasPrefix(string(c), string(other)) }

// AtWork returns those of some steps that have none of the others beneath them.
func AtWork(started []Chain) (leaves []Chain) {
	sorted := slices.Sorted(slices.Values(started)) // which puts a step's own right after it
	for i, chain := range sorted {
		if chain != "" && (i+1 == len(sorted) || !sorted[i+1].isWithin(chain)) {
			leaves = append(leaves, chain)
		}
	}
	return leaves
}

// isBeneath reports whether c is within another, and is not that very one.
func (c Chain) isBeneath(other Chain) bool { return c != other && c.isWithin(other) }

// A limit allows some turns to the steps beneath a chain.
type limit struct {
	chain Chain
	turns int
}

// admits reports whether the limit lets a step start, beside those that are at work. The
// step needs a free turn, or its ancestor's.
func (l limit) admits(step Chain, atWork []Chain) bool {
	if !step.isBeneath(l.chain) {
		return true
	}
	used := 0
	for _, other := range atWork {
		if !other.isBeneath(l.chain) {
			continue
		}
		if step.isWithin(other) {
			return true
		}
		used++
	}
	return used < l.turns
}

// An Address tells a command where in a hold it is. All members of a shared hold have
// one id, so that alone does not name its outer run.
type Address struct {
	Hold  string // the id in the lock file
	Run   string // the outer run's own id
	Chain Chain
}

// String returns the form in which a variable carries the address.
func (a Address) String() string { return a.Hold + ":" + a.Run + ":" + string(a.Chain) }

// ParseAddress returns the zero Address for anything that String cannot have written.
func ParseAddress(value string) Address {
	parts := strings.Split(value, ":")
	if len(parts) != 3 || parts[1] == "" || !record.SafeInPath(parts[1]) || !record.SafeInPath(parts[2]) {
		return Address{}
	}
	return Address{Hold: parts[0], Run: parts[1], Chain: Chain(parts[2])}
}
