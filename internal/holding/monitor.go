package holding

import (
	"os"
	"time"

	"github.com/heavylock/heavy-lock/internal/command/tether"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// The time between samples.
const (
	shortestPause = 20 * time.Millisecond
	usualPause    = 500 * time.Millisecond
	// pausePerWork keeps a large tree's sampling near 0.3% of a core.
	pausePerWork = 8 * time.Millisecond
	// quietPause is for a tree that has used no processor time, and so no more
	// memory, for quietAfter.
	quietPause = time.Second
	quietAfter = 3 * time.Second
)

// A monitor samples a hold's process tree, and acts on what it sees. Only the timer
// that calls sample uses it.
type monitor struct {
	hold     *Hold
	tree     *proctree.Tree // nil until there is something to measure
	idleness idleness
	guard    *guard // nil if the guard is off

	published record.Activity
}

func newMonitor(h *Hold) *monitor {
	m := &monitor{hold: h, idleness: newIdleness(h)}
	if !h.config.OneCommand {
		m.tree = proctree.New(proctree.Scope{Root: os.Getpid(), Mark: tether.MarkPrefix()})
	}
	if h.config.Guard {
		m.guard = newGuard(h)
	}
	return m
}

// needsMemory reports whether anyone has a use for the figures. If not, the samples
// serve only to see that the command idles, and are few.
func (m *monitor) needsMemory() bool {
	return m.hold.config.History != "" || m.hold.Shared() || m.guard != nil
}

// firstPause is the time until the first sample.
func (m *monitor) firstPause() time.Duration {
	if m.needsMemory() {
		return 0
	}
	return m.hold.config.Pace.Idle / 6
}

// sample measures the tree once, and returns the time until the next sample.
func (m *monitor) sample() time.Duration {
	commands := m.hold.running()
	if m.tree == nil {
		if len(commands) == 0 { // it has yet to start
			return shortestPause
		}
		m.tree = proctree.New(commands[0].scope)
	}
	usage := m.tree.Sample()
	activity := m.describe(usage, len(commands) > 0)
	m.publish(activity)
	pause := m.pauseAfter(usage)
	if m.guard == nil {
		return pause
	}

	room := m.guard.room(activity) - usage.Unseen
	if room < 0 && activity.GuardedAtMs != 0 {
		// Memory may be short. No command is ended on an estimate, or spared by one.
		activity.Use = m.tree.ExactBytes()
		m.hold.AddPeak(activity.Use)
		m.publish(activity)
		if ended := m.guard.enforce(activity, m.treeOf); ended {
			// The guard has marked this run's note. So that the next sample takes the
			// mark back, it must not find its own figures published already.
			m.published.EndingAtMs = time.Now().UnixMilli()
			return 0
		}
	}
	return min(pause, m.guard.pause(room, usage))
}

// treeOf returns a command's tree. Where that is the one just sampled, ending it need
// not wait for another look at its processes.
func (m *monitor) treeOf(c *Command) *proctree.Tree {
	if m.hold.config.OneCommand {
		return m.tree
	}
	return proctree.New(c.scope)
}

// describe counts a sample toward the peak and the idle time, and returns what other
// runs should know of it. canEnd says that a command runs which the guard could end.
func (m *monitor) describe(usage proctree.Usage, canEnd bool) record.Activity {
	m.hold.AddPeak(usage.Bytes)
	activity := record.Activity{Use: usage.Bytes}
	if since, idle := m.idleness.update(usage); idle {
		activity.IdleSinceMs = since.UnixMilli()
	}
	if m.guard != nil && canEnd && !usage.Stopped {
		activity.GuardedAtMs = time.Now().UnixMilli()
	}
	return activity
}

// publish writes an activity where others read it, if it has changed. Nobody plans
// beside a run that is alone, so that says only whether it idles.
func (m *monitor) publish(activity record.Activity) {
	if !m.hold.Shared() {
		activity = record.Activity{IdleSinceMs: activity.IdleSinceMs}
	}
	if activity == m.published {
		return
	}
	m.published = activity
	if m.hold.Shared() {
		m.hold.member.Publish(activity)
	} else {
		m.hold.exclusive.Publish(activity)
	}
}

// pauseAfter is short at first, so that a short command is seen, and grows with the
// hold's age up to what the tree's size allows.
func (m *monitor) pauseAfter(usage proctree.Usage) time.Duration {
	if !m.needsMemory() {
		return m.firstPause()
	}
	longest := usualPause
	if m.idleness.quietFor() > quietAfter {
		longest = quietPause
	}
	longest = max(longest, time.Duration(usage.Work)*pausePerWork)
	return max(shortestPause, min(time.Since(m.hold.began)/5, longest))
}
