package history

import (
	"cmp"
	"slices"
	"time"
)

// A Summary is what the commands cost over a period.
type Summary struct {
	Commands []*Total // the one that made others wait longest first
	GaveUp   int      // how many waits ended without the lock
}

// A Total is one command's holds in the period.
type Total struct {
	Subject
	Runs         int
	Failed       int
	Usual        time.Duration // 0 if every run failed
	Held         time.Duration
	Peak         int64
	OthersWaited time.Duration
	Need         int64 // what its next run would be allowed, by the whole history

	inPeriod Cost
	always   Cost
}

// Summarise totals the entries and the waits that ended at since or later. The entries
// must be the whole history, oldest first. budget is the one that needs are shares of.
func Summarise(entries []Entry, waits []Wait, since time.Time, budget int64) Summary {
	var summary Summary
	for _, w := range waits {
		if !w.Began.Add(w.Lasted).Before(since) {
			summary.GaveUp++
		}
	}
	caused := waitingCaused(entries, waits)
	var all []*Total
	byKey := map[int64]*Total{}
	for i, e := range entries {
		total := byKey[e.Key]
		if total == nil {
			total = &Total{}
			byKey[e.Key] = total
			all = append(all, total)
		}
		folder := cmp.Or(e.Folder, total.Folder)
		total.Subject = e.Subject
		total.Folder = folder
		total.always.Add(e)
		if !e.EndedAt().Before(since) {
			total.add(e, caused[i])
		}
	}
	setNeeds(all, budget)

	for _, total := range all {
		if total.Runs > 0 {
			total.Usual = total.inPeriod.Usual()
			summary.Commands = append(summary.Commands, total)
		}
	}
	slices.SortStableFunc(summary.Commands, func(a, b *Total) int {
		return cmp.Or(cmp.Compare(b.OthersWaited, a.OthersWaited), cmp.Compare(b.Held, a.Held))
	})
	return summary
}

func (t *Total) add(e Entry, caused time.Duration) {
	t.Runs++
	if e.Failed() {
		t.Failed++
	}
	t.Held += e.Held
	t.Peak = max(t.Peak, e.Peak)
	t.OthersWaited += caused
	t.inPeriod.Add(e)
}

// setNeeds does for all commands at once what an Estimator does for one.
func setNeeds(totals []*Total, budget int64) {
	// As in vouchesFor, a command that selects all goes only by others that do, in its folder.
	type group struct {
		family     int64
		selectsAll bool
		folder     string
	}
	wholeOf := func(total *Total) group {
		return group{family: total.Family, selectsAll: true, folder: total.MainFolder()}
	}
	groups := map[group]relatives{}
	addTo := func(g group, cost Cost) {
		family := groups[g]
		family.add(cost)
		groups[g] = family
	}
	for _, total := range totals {
		addTo(group{family: total.Family}, total.always)
		if selectsAll(total.Command) {
			addTo(wholeOf(total), total.always)
		}
	}
	for _, total := range totals {
		family := groups[group{family: total.Family}]
		if selectsAll(total.Command) {
			family = groups[wholeOf(total)]
		}
		total.Need = need(total.always, family, budget)
	}
}

// A change is a moment at which a wait or a hold began or ended.
type change struct {
	ms      int64
	waiters int8  // added to the number that wait
	holders int8  // added to the number that hold
	entry   int32 // the hold's, if holders is not 0
}

// waitingCaused returns, for each entry, how long others waited for it. Each moment of
// each wait is charged to whoever held the lock then, in equal parts if several did.
func waitingCaused(entries []Entry, waits []Wait) []time.Duration {
	changes := make([]change, 0, 3*len(entries)+2*len(waits))
	for i, e := range entries {
		changes = append(changes,
			change{ms: e.StartedAt.Add(-e.Waited).UnixMilli(), waiters: 1},
			change{ms: e.StartedAt.UnixMilli(), waiters: -1, holders: 1, entry: int32(i)},
			change{ms: e.EndedAt().UnixMilli(), holders: -1, entry: int32(i)})
	}
	for _, w := range waits {
		changes = append(changes,
			change{ms: w.Began.UnixMilli(), waiters: 1},
			change{ms: w.Began.Add(w.Lasted).UnixMilli(), waiters: -1})
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.ms, b.ms) })

	// charge is what a hold would owe that had lasted from the first change. So each
	// owes the charge at its end, less that at its start.
	var charge time.Duration
	var waiters, holders int
	caused := make([]time.Duration, len(entries))
	for i, c := range changes {
		if holders > 0 {
			passed := time.Duration(c.ms-changes[i-1].ms) * time.Millisecond
			charge += passed * time.Duration(waiters) / time.Duration(holders)
		}
		waiters += int(c.waiters)
		holders += int(c.holders)
		if c.holders != 0 {
			caused[c.entry] -= time.Duration(c.holders) * charge
		}
	}
	return caused
}
