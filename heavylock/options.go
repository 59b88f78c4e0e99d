package heavylock

import (
	"io"
	"time"

	"github.com/heavylock/heavy-lock/internal/request"
)

// Options adjusts one call. The zero value is what most programs want.
type Options struct {
	// Path is the lock file. The default is HEAVY_PROCESS_LOCK, and then
	// ~/.cache/heavy-process.lock. A call that sets it may rely on exclusion,
	// so it ignores the settings: it never shares, is not guarded, and keeps
	// no history.
	Path string

	// Command is how waiters name this run. The default is this process's
	// arguments, joined by spaces, or in a magefile the mage command line.
	Command string

	// PollInterval is how often a waiter checks on the holder. The default is
	// one second. A holder from this package wakes the next waiter itself.
	PollInterval time.Duration

	// Getenv reads the variables that docs/reference.md lists. An empty value
	// is an unset one. The default is os.Getenv. Only a call that sets neither
	// this nor Path looks in its ancestors for a hold's variables that were dropped.
	Getenv func(string) string

	// Stderr receives the lines that a waiter prints, one Write each. The
	// default is os.Stderr. The run does not wait for a Write that blocks, so
	// such a Write may end after the call that made it.
	Stderr io.Writer

	// First goes ahead of every waiter that did not ask for it, as
	// HEAVY_LOCK_FIRST does. It never interrupts a holder.
	First bool

	// Memory is the bytes that the work needs, for a run that shares the lock or
	// is guarded. The default is what the settings file says of the command, or
	// else is learned from the history.
	Memory int64

	// Alone lets nothing run beside the work, whatever the settings say.
	// A call that would join a shared hold cannot have that, and fails.
	Alone bool

	// Steps is how many locked commands inside the hold may work at once, from 1 to
	// 1,024: those of [Run], of Mage's ...Locked functions, and of a nested heavy-lock.
	// With 0 the settings decide. By default there is no limit, except that the locked
	// commands of one Mage process work one at a time. A call that joins a hold can lower
	// the limit for its own work, but cannot raise it.
	Steps int
}

func (o Options) newRequest(work request.Work) request.Request {
	return request.Request{Options: request.Options(o), Work: work}
}
