package holding

import (
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/heavylock/heavy-lock/internal/command/tether"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/memory"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// work is what runs in a hold: its commands, and sometimes this program itself.
type work struct {
	// mu is also held while the guard ends something. So whatever leaves the work, and
	// the release, waits until that memory is back.
	mu       sync.Mutex
	commands []*Command // started, and not yet waited for

	programUsers int            // the calls of CountProgram that are in force
	program      *proctree.Tree // made at the first sample that needs it

	childrenUsers int                 // the calls of GuardChildren that are in force
	children      *proctree.Offspring // nil if there is none
}

// A part is one tree of a hold's work.
type part struct {
	tree    *proctree.Tree
	kind    partKind
	command *Command // if it is a commandPart
}

type partKind int

const (
	commandPart partKind = iota
	childPart            // a child that the program started by its own means
	programPart          // this process, with whatever is in no other part; it is never ended
)

// parts returns the work as it is now. A process belongs to the first part that has
// it. Only the monitor may call this, and use the trees.
func (w *work) parts() (parts []part) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.commands {
		parts = append(parts, part{tree: c.tree, kind: commandPart, command: c})
	}
	if w.children != nil {
		for _, tree := range w.children.Trees() {
			parts = append(parts, part{tree: tree, kind: childPart})
		}
	}
	if w.programUsers > 0 {
		if w.program == nil {
			w.program = proctree.New(proctree.Scope{Root: os.Getpid(), Mark: tether.MarkPrefix()})
		}
		parts = append(parts, part{tree: w.program, kind: programPart})
	}
	return parts
}

// mayEnd reports whether a part is still the hold's to end. The caller must have mu.
func (w *work) mayEnd(p part) bool {
	return slices.Contains(w.commands, p.command) || p.kind == childPart && w.children != nil
}

// CountProgram makes this process, with all its children, part of the hold's work
// until undo is called. That must be before the release.
func (h *Hold) CountProgram() (undo func()) {
	baseline := memory.NewBaseline()
	h.work.mu.Lock()
	defer h.work.mu.Unlock()
	h.work.programUsers++
	return func() {
		h.AddSpent(proctree.Spent{Peak: baseline.Spike()})
		h.work.mu.Lock()
		defer h.work.mu.Unlock()
		h.work.programUsers--
	}
}

// GuardChildren lets the guard end the children that this process starts from now on,
// by whatever means, until undo is called. That must be before the release.
func (h *Hold) GuardChildren() (undo func()) {
	if !h.run.Settings.Guard {
		return func() {}
	}
	h.work.mu.Lock()
	defer h.work.mu.Unlock()
	h.work.childrenUsers++
	if h.work.children == nil {
		h.work.children = proctree.NewOffspring()
	}
	return func() {
		h.work.mu.Lock()
		defer h.work.mu.Unlock()
		h.work.childrenUsers--
		if h.work.childrenUsers == 0 {
			h.work.children = nil
		}
	}
}

// A Command is one that runs inside a hold, which can then measure it, and end it if
// the guard must. It is used once: give [Command.Watch] to whatever runs the command,
// and ask [Command.OutOfMemory] when that returns.
type Command struct {
	hold    *Hold
	scope   proctree.Scope
	tree    *proctree.Tree    // fixed when it starts; the one object that is measured and ended
	verdict *OutOfMemoryError // set under work.mu, once the guard has ended it

	beingEnded atomic.Bool
}

// NewCommand returns a command that has not started.
func (h *Hold) NewCommand() *Command { return &Command{hold: h} }

// Watch is a proctree.Watch. If the guard is ending the command, ended returns only
// when all of its tree is gone, so that the lock outlasts the memory.
func (c *Command) Watch(start func() (proctree.Scope, error)) (ended func(), err error) {
	// The command may start a nested run before we learn its pid. That run waits for it.
	c.hold.publish(func(a *record.Activity) { a.Commands = append(a.Commands, record.Starting) })
	startAndKeepScope := func() (err error) {
		c.scope, err = start()
		return err
	}
	if c.hold.run.Settings.Guard {
		// If the kernel gets there before the guard, it should take the build.
		err = memory.StartExpendable(startAndKeepScope)
	} else {
		err = startAndKeepScope()
	}
	if err != nil {
		c.hold.publish(func(a *record.Activity) { a.Commands = withoutOne(a.Commands, record.Starting) })
		return nil, err
	}
	c.hold.publish(func(a *record.Activity) { a.Commands = append(withoutOne(a.Commands, record.Starting), c.scope.Root) })
	c.tree = proctree.New(c.scope)
	w := &c.hold.work
	w.mu.Lock()
	defer w.mu.Unlock()
	w.commands = append(w.commands, c)
	return c.ended, nil
}

// IsBeingEnded reports whether the guard has begun to end the command.
func (c *Command) IsBeingEnded() bool { return c.beingEnded.Load() }

func (c *Command) ended() {
	c.hold.publish(func(a *record.Activity) { a.Commands = withoutOne(a.Commands, c.scope.Root) })
	w := &c.hold.work
	w.mu.Lock()
	w.commands = slices.DeleteFunc(w.commands, func(other *Command) bool { return other == c })
	w.mu.Unlock()
	if c.hold.run.Settings.Guard {
		memory.Reprieve(func() []int { return proctree.Survivors(c.scope) })
	}
}

// OutOfMemory returns an *OutOfMemoryError if the guard ended the command, or else nil.
func (c *Command) OutOfMemory() error {
	if c.verdict == nil {
		return nil
	}
	return c.verdict
}

// withoutOne takes one mention of a pid out of a list that has it.
func withoutOne(pids []int, pid int) []int {
	i := slices.Index(pids, pid)
	return slices.Delete(pids, i, i+1)
}
