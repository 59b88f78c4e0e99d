package explain

import (
	"cmp"
	"fmt"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/text"
)

// Hung words the suspicion that a hold will never end. usual is 0 for a command that
// has never succeeded.
func Hung(who string, usual, ran time.Duration) string {
	if usual == 0 {
		return fmt.Sprintf("%s has no success on record and has run for %s; it may be hung", who, text.Elapsed(ran))
	}
	return fmt.Sprintf("%s usually takes %s and has run for %s; it may be hung",
		who, text.Elapsed(max(usual, time.Second)), text.Elapsed(ran))
}

// Idle words what an idle command may be doing, given how many of its steps wait.
func Idle(who string, idleFor time.Duration, waitingSteps int) string {
	idle := fmt.Sprintf("%s has been idle for %s", who, text.Elapsed(idleFor))
	if waitingSteps > 0 {
		return idle + ", and " + stepsWait(waitingSteps, "its") + "; steps that need each other, as in a pipeline, wait for ever: " +
			"lock them as one command, or raise steps"
	}
	return idle + "; it may be a watcher, or be waiting for input or a daemon"
}

func stepsWait(n int, whose string) string {
	if n == 1 {
		return "1 of " + whose + " steps waits for a turn"
	}
	return fmt.Sprintf("%d of %s steps wait for a turn", n, whose)
}

// GaveWay tells the user of an idle command that it has released the lock.
const givesWay = "others wait, so it gives way: it runs on without the lock"

// GaveWayIdle tells the user of an idle command that it has released the lock.
func GaveWayIdle(idleFor time.Duration) string {
	return fmt.Sprintf("this command has been idle for %s and %s", text.Elapsed(idleFor), givesWay)
}

// GaveWayStalled tells the same to the user of one that seems hung.
func GaveWayStalled(ran time.Duration) string {
	return fmt.Sprintf("this command has run for %s, has stopped starting processes and may be hung; %s", text.Elapsed(ran), givesWay)
}

// PassedTurn tells the user of a magefile why a locked command starts beside another.
func PassedTurn(idleFor time.Duration) string {
	return fmt.Sprintf("a locked command has been idle for %s, so the next one starts beside it; "+
		"to start them together at once, call magehelpers.Configure(heavylock.Options{Steps: 2})", text.Elapsed(idleFor))
}

// Command returns a run's command as people may see it, without its secrets. The lock file
// must have it exactly, by rule 2, but that shows no more than ps does, and only for a while.
func Command(run record.Note) string { return text.Mask(cmp.Or(run.Terms.Masked, run.Command)) }
