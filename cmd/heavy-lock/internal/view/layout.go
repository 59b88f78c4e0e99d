package view

import (
	"slices"
	"time"

	"github.com/heavylock/heavy-lock/internal/schedule/history"
)

// mostRows bounds a lane's height. Past it, bars are drawn over one another.
const mostRows = 4

// A lane is one command's part of the picture.
type lane struct {
	name, colour string
	y            float64
	rows         []time.Time // until when each is taken
}

// place returns a row for a wait and its hold, so that runs of one command in
// several worktrees do not hide each other.
func (l *lane) place(e history.Entry) int {
	row := slices.IndexFunc(l.rows, func(until time.Time) bool { return !until.After(e.StartedAt.Add(-e.Waited)) })
	if row < 0 && len(l.rows) < mostRows {
		row = len(l.rows)
		l.rows = append(l.rows, time.Time{})
	} else if row < 0 {
		row = slices.Index(l.rows, slices.MinFunc(l.rows, time.Time.Compare))
	}
	l.rows[row] = endOf(e)
	return row
}

func endOf(e history.Entry) time.Time { return e.StartedAt.Add(e.Held) }

// A block is a stretch of a hold, on top of the older holds that ran beside it.
type block struct {
	history.Entry
	from, to time.Time
	floor    int64
}

// stack piles up the peaks of holds that ran together, and returns the highest pile.
func stack(entries []history.Entry) (blocks []block, highest int64) {
	var pile []block
	// endUntil takes out the holds that have ended, and lets those above them fall.
	endUntil := func(limit time.Time) {
		for len(pile) > 0 {
			first := slices.MinFunc(pile, func(a, b block) int { return endOf(a.Entry).Compare(endOf(b.Entry)) })
			i := slices.Index(pile, first)
			end := endOf(first.Entry)
			if end.After(limit) {
				return
			}
			for j := i; j < len(pile); j++ {
				pile[j].to = end
				blocks = append(blocks, pile[j])
				pile[j].from = end
				pile[j].floor = pile[j].floor - first.Peak
			}
			pile = slices.Delete(pile, i, i+1)
		}
	}
	for _, e := range entries {
		endUntil(e.StartedAt.Add(2 * time.Millisecond)) // times are rounded
		next := block{Entry: e, from: e.StartedAt}
		for _, below := range pile {
			next.floor += below.Peak
		}
		pile = append(pile, next)
		highest = max(highest, next.floor+e.Peak)
	}
	endUntil(time.UnixMilli(1 << 50))
	return blocks, highest
}
