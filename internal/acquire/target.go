package acquire

import (
	"cmp"
	"slices"
	"sync"

	"github.com/heavylock/heavy-lock/internal/holding"
	"github.com/heavylock/heavy-lock/internal/lock/steps"
)

// A target is what handles refer to: a hold of this process, a hold of another
// process that was joined by rule 7, or under CI no hold at all.
type target struct {
	id        string        // in the lock file; "" under CI
	path      string        // the lock file; "" under CI
	shared    bool          // other runs may have the lock too
	address   steps.Address // where this process is in the hold; may be zero
	hold      *holding.Hold // nil unless this process took the lock
	hideFirst bool          // HEAVY_LOCK_FIRST is set, and is not for children

	// These are guarded by mu.
	handles int  // how many are not yet released
	left    bool // the other process is known to have left the hold
}

var (
	mu sync.Mutex
	// ownTargets has the holds that this process took, and has not yet given back.
	ownTargets []*target
)

// newHandle returns the first handle on a target.
func newHandle(t *target) *Handle {
	mu.Lock()
	defer mu.Unlock()
	t.handles = 1
	if t.hold != nil {
		ownTargets = append(ownTargets, t)
	}
	return &Handle{target: t, address: t.address}
}

// canBeJoined reports whether the hold goes on, as far as is known. The caller must have mu.
func (t *target) canBeJoined() bool { return t.handles > 0 && !t.left }

// join returns another handle, at an address, on a target that can be joined. The caller
// must have mu.
func (t *target) join(address steps.Address) *Handle {
	t.handles++
	return &Handle{target: t, address: address, joined: true}
}

func (t *target) markLeft() {
	mu.Lock()
	defer mu.Unlock()
	t.left = true
}

// joinOwn reports whether this process has the hold that an inheritance names, and joins it
// if it is on the lock at path and is not ending. In a shared hold, several runs have one id.
func joinOwn(path string, in inheritance) (handle *Handle, isOwn bool) {
	mu.Lock()
	defer mu.Unlock()
	for _, t := range ownTargets {
		isAnotherMember := t.shared && in.address.Run != "" && in.address.Run != t.address.Run
		if t.id != in.id || isAnotherMember {
			continue
		}
		isOwn = true
		if t.canBeJoined() && samePath(t.path, path) {
			return t.join(cmp.Or(in.address, t.address)), true
		}
	}
	return nil, isOwn
}

// releaseHold gives the lock back. The target stays in ownTargets until that is
// done, so that no request takes the record for another process's and joins it.
func (t *target) releaseHold() error {
	err := t.hold.Release()
	mu.Lock()
	defer mu.Unlock()
	ownTargets = slices.DeleteFunc(ownTargets, func(other *target) bool { return other == t })
	if err != nil {
		return &Error{Op: OpRelease, Path: t.path, Err: err}
	}
	return nil
}
