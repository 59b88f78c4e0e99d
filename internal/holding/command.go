package holding

import (
	"slices"

	"github.com/heavylock/heavy-lock/internal/system/memory"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// A Command is one that runs inside a hold, which can then measure it, and end it if
// the guard must. It is used once: give [Command.Watch] to whatever runs the command,
// and ask [Command.OutOfMemory] when that returns.
type Command struct {
	hold  *Hold
	scope proctree.Scope

	// The guard sets these under hold.mu, before it sends any signal.
	verdict *OutOfMemoryError
	gone    chan struct{} // closed once the tree has been ended
}

// NewCommand returns a command that has not started.
func (h *Hold) NewCommand() *Command { return &Command{hold: h} }

// Watch is a proctree.Watch. If the guard is ending the command, ended returns only
// when all of its tree is gone, so that the lock outlasts the memory.
func (c *Command) Watch(start func() (proctree.Scope, error)) (ended func(), err error) {
	startAndKeepScope := func() (err error) {
		c.scope, err = start()
		return err
	}
	if c.hold.config.Guard {
		// If the kernel gets there before the guard, it should take the build.
		err = memory.StartExpendable(startAndKeepScope)
	} else {
		err = startAndKeepScope()
	}
	if err != nil {
		return nil, err
	}
	c.hold.mu.Lock()
	defer c.hold.mu.Unlock()
	c.hold.commands = append(c.hold.commands, c)
	return c.ended, nil
}

func (c *Command) ended() {
	c.hold.mu.Lock()
	c.hold.commands = slices.DeleteFunc(c.hold.commands, func(other *Command) bool { return other == c })
	gone := c.gone
	c.hold.mu.Unlock()
	if gone != nil {
		<-gone
	}
}

// OutOfMemory returns an *OutOfMemoryError if the guard ended the command, or else nil.
func (c *Command) OutOfMemory() error {
	if c.verdict == nil {
		return nil
	}
	return c.verdict
}

// running returns the commands that have started, and have not been waited for.
func (h *Hold) running() []*Command {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.commands)
}
