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
	Failed       int // other than those that were cut short
	CutShort     int
	Usual        time.Duration // 0 if every run failed
	Held         time.Duration
	Peak         int64
	OthersWaited time.Duration
	Need         int64 // what its next run would be allowed, by the whole history

	Running, Waiting int // how many of its runs are doing that now
	// NeverSucceeded says that its runs, in the whole history, have all failed or been cut short.
	NeverSucceeded bool

	ended, failures int // in the whole history
	inPeriod        Cost
	always          Cost
}

// Present is the runs that have not ended, as entries that end now. A waiter's has only a wait.
type Present struct{ Running, Waiting []Entry }

// Summarise totals the entries and the waits that ended at since or later, and those of the
// present. The entries must be the whole history, oldest first. budget is the one that needs
// are shares of.
func Summarise(entries []Entry, waits []Wait, present Present, since time.Time, budget int64) Summary {
	var summary Summary
	for _, w := range waits {
		if !w.Began.Add(w.Lasted).Before(since) {
			summary.GaveUp++
		}
	}

	var all []*Total
	byKey := map[int64]*Total{}
	totalOf := func(e Entry) *Total {
		if byKey[e.Key] == nil {
			byKey[e.Key] = &Total{Subject: e.Subject}
			all = append(all, byKey[e.Key])
		}
		return byKey[e.Key]
	}
	caused := waitingCaused(slices.Concat(entries, present.Running, present.Waiting), waits)
	for i, e := range entries {
		total := totalOf(e)
		total.addToWholeHistory(e)
		if !e.EndedAt().Before(since) {
			total.add(e, caused[i])
		}
	}
	for i, e := range present.Running {
		total := totalOf(e)
		total.Running++
		total.Held += e.Held
		total.OthersWaited += caused[len(entries)+i]
	}
	for _, e := range present.Waiting {
		totalOf(e).Waiting++
	}
	setNeeds(all, budget)

	for _, total := range all {
		if total.Runs+total.Running+total.Waiting > 0 {
			total.Usual = total.inPeriod.Usual()
			total.NeverSucceeded = total.ended > 0 && total.failures == total.ended
			summary.Commands = append(summary.Commands, total)
		}
	}
	slices.SortStableFunc(summary.Commands, func(a, b *Total) int {
		return cmp.Or(cmp.Compare(b.OthersWaited, a.OthersWaited), cmp.Compare(b.Held, a.Held))
	})
	return summary
}

func (t *Total) addToWholeHistory(e Entry) {
	folder := cmp.Or(e.Folder, t.Folder)
	t.Subject = e.Subject
	t.Folder = folder
	t.always.Add(e)
	t.ended++
	if e.Failed() {
		t.failures++
	}
}

func (t *Total) add(e Entry, caused time.Duration) {
	t.Runs++
	if e.CutShort() {
		t.CutShort++
	} else if e.Failed() {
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
