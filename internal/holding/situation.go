package holding

import (
	"slices"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/lock/share"
	"github.com/heavylock/heavy-lock/internal/schedule/plan"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// A situation is what plan.Evict decides on, as one hold sees it.
type situation struct {
	loads  []plan.Load // in the same order for every member, so that all name the same one
	self   int         // the index of that hold's own load
	memory plan.Memory
}

// among returns the situation of the member whose run has an id. If its note is
// missing from members, its load stays as it is, and comes last.
func (s situation) among(members []share.Listing, id string) situation {
	own := s.loads[s.self]
	own.Alone = false
	s.loads = nil
	for _, member := range members {
		s.loads = append(s.loads, loadOf(member))
		s.memory.Budget = min(s.memory.Budget, member.Terms.Budget)
	}
	s.self = slices.IndexFunc(members, func(member share.Listing) bool { return member.ID == id })
	if s.self < 0 {
		s.self = len(s.loads)
		s.loads = append(s.loads, own)
	}
	return s
}

// loadOf reads a member's note. One that has gone silent counts for nothing: its command
// may have ended long ago.
func loadOf(member share.Listing) plan.Load {
	terms := member.Terms
	load := plan.Load{
		Use:       terms.Use,
		Need:      terms.Need,
		NeedGiven: terms.NeedGiven,
		Began:     member.Since,
		Guarded:   isWithin(terms.GuardedAtMs, silentAfter),
		Ending:    isWithin(terms.EndingAtMs, proctree.EndLimit),
	}
	if time.Now().UnixMilli() > terms.TrustedUntilMs {
		load.Use = 0
	}
	return load
}

func isWithin(ms int64, d time.Duration) bool { return time.Since(time.UnixMilli(ms)).Abs() < d }

// with returns the situation with the hold's own figures from an activity.
func (s situation) with(own record.Activity) situation {
	s.loads = slices.Clone(s.loads)
	s.loads[s.self].Use = own.Use
	s.loads[s.self].Guarded = own.GuardedAtMs != 0
	s.loads[s.self].Ending = false
	return s
}

// room returns how much the holds can grow before memory is short.
func (s situation) room() int64 { return s.memory.Room(s.loads) }

// namesSelf reports whether the hold is the one to go.
func (s situation) namesSelf() bool {
	victim, shortage := plan.Evict(s.loads, s.memory)
	return shortage != plan.NoShortage && victim == s.self
}

// exceedsByItself reports whether the budget would be short with no other run there.
func (s situation) exceedsByItself() bool { return s.loads[s.self].Use > s.memory.Limit(s.loads) }

func (s situation) someoneIsEnding() bool {
	return slices.ContainsFunc(s.loads, func(load plan.Load) bool { return load.Ending })
}
