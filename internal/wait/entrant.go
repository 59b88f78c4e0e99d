package wait

import (
	"errors"
	"slices"

	"github.com/heavylock/heavy-lock/internal/forecast"
	"github.com/heavylock/heavy-lock/internal/line"
	"github.com/heavylock/heavy-lock/internal/lock"
	"github.com/heavylock/heavy-lock/internal/lockfile"
	"github.com/heavylock/heavy-lock/internal/record"
	"github.com/heavylock/heavy-lock/internal/share"
	"github.com/heavylock/heavy-lock/internal/tenure"
)

// An entrant is a run as the lock knows it. It makes single attempts, which fail
// with a *record.InUseError if they are worth repeating soon.
type entrant struct {
	lock     *lock.Lock
	me       record.Holder
	identity lockfile.Identity
}

// identify applies rule 5.
func (e *entrant) identify() (err error) {
	e.me.ProcessStartedAt, err = e.identity.StartTime()
	return err
}

// take tries for a lock that looks free. A run that would share, and cannot,
// takes it alone and gives the cause to runsAlone.
func (e *entrant) take(runsAlone func(cause error)) (tenure.Stake, error) {
	var cause error
	if e.me.Terms.Shares() {
		member, err := share.Found(e.lock, e.me)
		if err == nil || errors.As(err, new(*record.InUseError)) {
			return tenure.Member{Member: member, Path: e.lock.Path()}, err
		}
		cause = err
	}
	alone := e.me
	alone.Terms.Slots = 0
	claim, err := e.lock.Take(alone)
	if err == nil && cause != nil {
		runsAlone(cause)
	}
	return tenure.Alone{Claim: claim}, err
}

// join enters a shared hold if the plan has room for this run now. With no stake
// and no error, the run waits on as it would behind a holder that is alone.
func (e *entrant) join(seen lock.View, ticket *line.Ticket) (tenure.Stake, *record.InUseError) {
	if !e.me.Terms.Shares() || !seen.Gated || !seen.Holder.Terms.Shares() {
		return nil, nil
	}
	admits := func(members []share.Note) bool {
		return forecast.Admits(seen.Holder, members, ticket.Ahead(), e.me.Note())
	}
	before := share.Of(e.lock.Path()).Members()
	if !admits(before) { // outside the mutex, so that a poll holds up no member
		return nil, nil
	}
	member, err := share.Join(e.lock, seen.Holder, e.me, func(members []share.Note) bool {
		return slices.Equal(members, before) || admits(members)
	})
	if err != nil {
		var inUse *record.InUseError
		_ = errors.As(err, &inUse)
		return nil, inUse
	}
	return tenure.Member{Member: member, Path: e.lock.Path()}, nil
}
