// Package report words what a waiter tells its user, rule 9 first of all.
package report

import (
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/internal/proc"
	"github.com/heavylock/heavy-lock/internal/record"
	"github.com/heavylock/heavy-lock/internal/text"
)

const (
	ancestorAfter = 10 * time.Second // a wait for an ancestor may still be a short, sound one
	blockedAfter  = time.Second      // far longer than a healthy run needs the gate
)

// A Reporter prints one waiter's lines. A failed write never ends the wait.
type Reporter struct {
	// Advise, if set, gives the line that follows rule 9's, or "".
	Advise func() string
	// Holders, if set, gives the processes behind the holder of a shared hold.
	Holders func() []record.Waiter

	out         io.Writer
	remindEvery time.Duration
	began       time.Time
	zone        func() *time.Location

	named     *record.Holder // in the last status line
	namedAt   time.Time
	advisedAt time.Time
	traced    *record.Holder // the last one sought among the ancestors

	toldAncestor, toldBlocked bool
}

// New returns the reporter of a wait that begins now.
func New(out io.Writer, remindEvery time.Duration) *Reporter {
	return &Reporter{out: out, remindEvery: remindEvery, began: time.Now(), zone: sync.OnceValue(proc.Zone)}
}

// Describe returns the part of rule 9's line that names a holder, in now's zone.
func Describe(h *record.Holder, now time.Time) string {
	return fmt.Sprintf("pid %d running `%s` in %s since %s (%s)", h.PID, text.Show(h.Command), text.Show(h.Cwd),
		h.StartedAt.In(now.Location()).Format(time.TimeOnly), text.Elapsed(now.Sub(h.StartedAt)))
}

// Waiting applies rule 9, and returns how long until the next reminder.
func (p *Reporter) Waiting(holder *record.Holder, now time.Time) time.Duration {
	if !p.named.Is(holder.ID) || now.Sub(p.namedAt) >= p.remindEvery {
		p.named, p.namedAt = holder, now
		fmt.Fprintf(p.out, "heavy-process lock: waiting for %s\n", Describe(holder, now.In(p.zone())))
		if p.Advise != nil && now.Sub(p.advisedAt) >= p.remindEvery {
			p.advisedAt = now
			if advice := p.Advise(); advice != "" {
				fmt.Fprintf(p.out, "heavy-lock: %s\n", advice)
			}
		}
	}
	if !p.toldAncestor && !p.traced.Is(holder.ID) && now.Sub(p.began) >= ancestorAfter {
		p.traced = holder
		holders := []record.Waiter{holder.Note()}
		if p.Holders != nil {
			holders = p.Holders()
		}
		if hint := IfAncestor(holders); hint != "" {
			p.toldAncestor = true
			fmt.Fprintf(p.out, "heavy-lock: %s\n", hint)
		}
	}
	return p.remindEvery - now.Sub(p.namedAt)
}

// IfAncestor returns a hint if a holder is an ancestor of this process, or "".
// The run does not join it: the ancestor may be running other heavy work.
func IfAncestor(holders []record.Waiter) string {
	ancestors := slices.Collect(proc.Ancestors(os.Getpid()))
	i := slices.IndexFunc(holders, func(h record.Waiter) bool { return !h.Terms.Foreign() && slices.Contains(ancestors, h.PID) })
	if i < 0 {
		return ""
	}
	return fmt.Sprintf("the holder, pid %d, is an ancestor of this run, so the wait may never end: "+
		"pass HEAVY_PROCESS_LOCK_ID and HEAVY_PROCESS_LOCK through the tools between them "+
		"(env -i, sudo and Turborepo's strict mode drop them), "+
		"or start this run after the hold begins", holders[i].PID)
}

// Blocked explains, once, a wait that has no holder to name.
func (p *Reporter) Blocked(by *record.InUseError, d time.Duration) {
	if !p.toldBlocked && d >= blockedAfter {
		p.toldBlocked = true
		fmt.Fprintf(p.out, "heavy-lock: nobody is recorded as the holder, but %s; waiting for it\n", text.Escape(by.Error()))
	}
}

// RunsAlone explains why a run that would share does not.
func (p *Reporter) RunsAlone(cause error) {
	fmt.Fprintf(p.out, "heavy-lock: cannot share the lock, so running alone: %s\n", text.Escape(cause.Error()))
}

// Acquired ends a wait that has been reported.
func (p *Reporter) Acquired(now time.Time) {
	if p.named != nil || p.toldBlocked {
		fmt.Fprintf(p.out, "heavy-process lock: acquired after %s\n", text.Elapsed(now.Sub(p.began)))
	}
}

// Hung words the suspicion that a hold will never end. usual may be 0.
func Hung(who string, usual, ran time.Duration) string {
	if usual == 0 {
		return fmt.Sprintf("%s has no success on record and has run for %s; it may be hung", who, text.Elapsed(ran))
	}
	return fmt.Sprintf("%s usually takes %s and has run for %s; it may be hung", who, text.Elapsed(max(usual, time.Second)), text.Elapsed(ran))
}
