// Package supervise runs the command of heavy-lock in a process group or a job
// object of its own, so that it behaves as it would have without a parent in
// between. It owns the process's signals and terminal, and knows nothing of locks.
//
// Each system supplies a Runner, used in this order:
//
//	r := NewRunner()             // from here on no signal is lost
//	ctx, end := r.Waiting()      // a terminating signal cancels ctx
//	result, signalled := end()
//	r.AdoptOrphans(mark)         // optional
//	r.LeaveGroupIf(isBeingEnded) // optional
//	result, err := r.Run(argv, watch) // an error means that the command never started
//	r.Exit(result)
//
// It also supplies Candidates, which searches PATH, Become and StdinIsTerminal.
package supervise

import (
	"syscall"
	"time"

	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// A Result is how the command, or the wait before it, ended.
type Result struct {
	Code   int            // the exit code, or 128 + Signal
	Signal syscall.Signal // what killed the command or ended the wait, or 0

	Spent proctree.Spent
	// Group is the command's process group if that still has members, or else 0.
	Group int

	// Surprise says that the signal came neither through us nor from an
	// ordinary Ctrl-C or closed pipe. A shell would name it.
	Surprise bool
	// CutShort says that we passed on a signal that asks a command to end. Its exit code may
	// be 0 all the same, as pnpm's is after TERM.
	CutShort bool
	// Stragglers says that part of the command outlasted a TERM by [Linger].
	Stragglers bool
}

// Crashed reports whether a death by sig left a process no chance to end its workers.
func Crashed(sig syscall.Signal) bool {
	return sig == syscall.SIGKILL || sig == syscall.SIGABRT || sig == syscall.SIGSEGV || sig == syscall.SIGBUS
}

// Linger is how long the rest of a command may take to follow its first
// process, once it has been told to end.
const Linger = 10 * time.Second
