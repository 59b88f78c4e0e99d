package view

import (
	"cmp"
	"slices"
	"time"

	"github.com/heavylock/heavy-lock/internal/schedule/history"
)

// mostRows bounds a lane's height. Past it, bars are drawn over one another.
const mostRows = 4

// A lane is one command's part of the picture.
type lane struct {
	name   string
	colour string
	y      float64
	rows   []time.Time // until when each is taken
}

// place returns a row for a wait and its hold, so that runs of one command in
// several worktrees do not hide each other.
func (l *lane) place(e history.Entry) int {
	arrived := e.StartedAt.Add(-e.Waited)
	row := slices.IndexFunc(l.rows, func(until time.Time) bool { return !until.After(arrived) })
	if row < 0 && len(l.rows) < mostRows {
		row = len(l.rows)
		l.rows = append(l.rows, time.Time{})
	} else if row < 0 {
		row = slices.Index(l.rows, slices.MinFunc(l.rows, time.Time.Compare))
	}
	l.rows[row] = e.EndedAt()
	return row
}

// A block is the memory of one lane's holds, for as long as neither that nor the
// memory of the lanes below it changes.
type block struct {
	lane     *lane
	from, to time.Time
	floor    int64 // the bytes below it
	bytes    int64
}

// A memoryChange is the start or the end of a hold.
type memoryChange struct {
	at    time.Time
	lane  *lane
	bytes int64 // below 0 at the end
}

// memoryChanges returns two for each entry, in order.
func memoryChanges(entries []history.Entry, laneOf map[int64]*lane) (changes []memoryChange) {
	// Times are rounded, so a hold can seem to overlap the next by this much.
	const rounding = 2 * time.Millisecond
	for _, e := range entries {
		end := e.StartedAt.Add(max(e.Held-rounding, time.Microsecond))
		changes = append(changes,
			memoryChange{at: e.StartedAt, lane: laneOf[e.Key], bytes: e.Peak},
			memoryChange{at: end, lane: laneOf[e.Key], bytes: -e.Peak})
	}
	slices.SortFunc(changes, func(a, b memoryChange) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.bytes, b.bytes)) })
	return changes
}

// stack piles up the peaks of the holds that ran together, lane on lane, and returns
// the highest pile. There are few lanes, so the blocks grow in step with the holds,
// however many of them overlap.
func stack(changes []memoryChange, lanes []*lane) (blocks []block, highest int64) {
	bytes := map[*lane]int64{}
	open := make([]block, len(lanes))
	for _, change := range changes {
		bytes[change.lane] += change.bytes
		var floor int64
		for i, l := range lanes {
			if open[i].floor != floor || open[i].bytes != bytes[l] {
				open[i].to = change.at
				if open[i].bytes > 0 && open[i].to.After(open[i].from) {
					blocks = append(blocks, open[i])
				}
				open[i] = block{lane: l, from: change.at, floor: floor, bytes: bytes[l]}
			}
			floor += bytes[l]
		}
		highest = max(highest, floor)
	}
	return blocks, highest
}
