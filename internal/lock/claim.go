package lock

import (
	"errors"
	"os"
	"sync"

	"github.com/heavylock/heavy-lock/internal/gate"
	"github.com/heavylock/heavy-lock/internal/lockfile"
	"github.com/heavylock/heavy-lock/internal/record"
	"github.com/heavylock/heavy-lock/internal/step"
)

// A Claim is the lock, taken.
type Claim struct {
	Holder record.Holder

	file   lockfile.File
	data   []byte
	linked *os.File
	pass   *gate.Pass
}

// Gate returns the locked gate, or nil.
func (c *Claim) Gate() *os.File { return c.pass.File() }

// Release gives up the lock file and then the gate. Its caller wakes the line.
func (c *Claim) Release() error {
	// The race detector cannot see files. This orders what the holder did before
	// whatever the next holder in this process does.
	countClaim(c.Holder.ID, 0)
	defer countClaim(c.Holder.ID, -1)
	err := errors.Join(c.file.Release(c.Holder.ID, c.data, c.linked), c.pass.Leave())
	step.Reach(c.Holder.ID, "left the gate")
	return err
}

// claims has the id of every record of this process that may be at a lock
// path: from before the link until after the unlink.
var claims = struct {
	sync.Mutex
	ids map[string]int // the members of a shared hold have one id
}{ids: map[string]int{}}

func claimed(id string) bool {
	claims.Lock()
	defer claims.Unlock()
	return claims.ids[id] > 0
}

func countClaim(id string, change int) {
	claims.Lock()
	defer claims.Unlock()
	if claims.ids[id] += change; claims.ids[id] == 0 {
		delete(claims.ids, id)
	}
}
