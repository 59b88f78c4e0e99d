package holding

import (
	"fmt"
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/internal/text"
)

const (
	// A tree may use one part in idleShare of a processor, and still be quiet. A
	// watcher does wake up now and then.
	idleShare = 50
	// busyAfter is how much processor time beyond that share ends a quiet spell.
	busyAfter = 100 * time.Millisecond
)

// idleness follows how long a hold's tree has used almost no processor time.
type idleness struct {
	hold  *Hold
	usual func() time.Duration // the command's, read from the history at most once

	sampledAt  time.Time
	cpu        time.Duration // the tree's, at that sample
	excess     time.Duration // what it has used beyond its share, of late
	quietSince time.Time
	told       bool
}

func newIdleness(h *Hold) idleness {
	return idleness{
		hold:       h,
		usual:      sync.OnceValue(func() time.Duration { return h.cost().Usual() }),
		sampledAt:  h.began,
		quietSince: h.began,
	}
}

func (i *idleness) quietFor() time.Duration { return i.sampledAt.Sub(i.quietSince) }

// update counts a sample, and reports whether the tree is idle: quiet for long enough,
// and past the time that its command usually takes. The first time that it is, and
// somebody waits, the hold's own user is told.
func (i *idleness) update(usage sample) (since time.Time, idle bool) {
	now := time.Now()
	i.excess = max(0, i.excess+usage.CPU-i.cpu-now.Sub(i.sampledAt)/idleShare)
	i.cpu = usage.CPU
	i.sampledAt = now
	// A tree that cannot be seen has no bytes, and must not pass for a quiet one.
	if i.excess > busyAfter || usage.Bytes == 0 {
		i.excess = 0
		i.quietSince = now
	}
	if i.quietFor() < i.hold.config.Pace.Idle || now.Sub(i.hold.began) < i.usual() {
		return time.Time{}, false
	}
	if !i.told && i.hold.othersWait() {
		i.told = true
		i.hold.config.Say("others are waiting for the lock, and " + DescribeIdle("this command", i.quietFor()))
	}
	return i.quietSince, true
}

// DescribeIdle words what an idle command may be doing.
func DescribeIdle(who string, idleFor time.Duration) string {
	return fmt.Sprintf("%s has been idle for %s; it may be a watcher, or be waiting for input or a daemon", who, text.Elapsed(idleFor))
}
