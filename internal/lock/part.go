package lock

import (
	"errors"
	"os"

	"github.com/heavylock/heavy-lock/internal/gate"
	"github.com/heavylock/heavy-lock/internal/lockfile"
	"github.com/heavylock/heavy-lock/internal/record"
)

// A Part is one member's claim on a lock that is shared. The caller must keep
// the members from calling these methods at the same moment.
type Part struct {
	Holder record.Holder // as this member last saw the hold

	file  lockfile.File
	pass  *gate.Pass
	cache record.Cache
}

// Confirm shows the part to others, and reports whether it stands.
func (p *Part) Confirm() bool { return p.pass.Share() }

// Gate returns the locked gate.
func (p *Part) Gate() *os.File { return p.pass.File() }

// Recorded returns what the lock file says of this hold, or nil.
func (p *Part) Recorded() *record.Holder {
	if named, _ := p.cache.Read(p.file.Path); named.Is(p.Holder.ID) {
		return named
	}
	return nil
}

// Displaced reports whether another implementation's live holder has got in.
func (p *Part) Displaced() bool {
	named, _ := p.cache.Read(p.file.Path)
	return !named.Is(p.Holder.ID) && p.file.Live(named)
}

// Record puts p.Holder in the lock file, unless another holder has got in.
func (p *Part) Record() error { return p.file.Rewrite(p.Holder.ID, p.Holder.Encode()) }

// Drop leaves the hold to the other members.
func (p *Part) Drop() {
	countClaim(p.Holder.ID, -1)
	p.pass.Drop()
}

// Release ends the hold, for its last member.
func (p *Part) Release() error {
	countClaim(p.Holder.ID, 0) // for the race detector, as in Claim.Release
	defer countClaim(p.Holder.ID, -1)
	p.file.ClearDrafts(p.Holder.ID)
	return errors.Join(p.file.Release(p.Holder.ID, p.Holder.Encode(), nil), p.pass.LeaveShared())
}
