package steps

import (
	"context"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/filelock"
	"github.com/heavylock/heavy-lock/internal/system/livefile"
	"github.com/heavylock/heavy-lock/internal/system/proc"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// A Step is one locked command, from its wait for a turn until it is done. It is for
// one goroutine at a time.
type Step struct {
	folder Folder
	chain  Chain
	turns  int      // 0 until the limit has been read
	turn   *os.File // locked; nil until it has one
	waited bool
}

// NewStep returns a step of the folder's outer run. It touches no file.
func (f Folder) NewStep(chain Chain) *Step { return &Step{folder: f, chain: chain} }

// Waited reports whether [Step.Wait] had to, and so whether time has passed in which
// the outer run may have left.
func (s *Step) Waited() bool { return s.waited }

// Wait returns once the step has a turn, or the turns cannot be reached, as when the
// outer run has set no limit or has left. It fails only if ctx ends. Either way the
// caller must call Done. A step that is killed rings no bell, so it also looks about every poll.
func (s *Step) Wait(ctx context.Context, poll time.Duration) error {
	if over := s.attempt(ctx); over {
		return ctx.Err()
	}
	s.waited = true
	note := record.Note{PID: os.Getpid(), Since: time.Now(), Terms: record.Terms{Namespace: proc.Namespace()}}
	ticket := line.NewTicket(s.folder.line(), string(s.chain), note, line.Arrival(), false)
	// One bell may have stood for two turns, or have come to a step that gives up.
	defer s.ringNext()
	defer ticket.Withdraw()
	for {
		bell := line.NoBell
		if posted := ticket.Post(); !posted { // a new ticket may have missed a bell
			bell = ticket.Sleep(ctx, s.folder.spread(poll))
		}
		if over := s.attempt(ctx); over || ctx.Err() != nil {
			return ctx.Err()
		}
		if bell != line.NoBell { // a newcomer took that turn, and there may be one for another
			s.ringNext()
		}
	}
}

// spread lengthens a poll at random when many steps wait. One step's look clears a
// killed one away for all, so between them they need not look as often.
func (f Folder) spread(poll time.Duration) time.Duration {
	const stepsPerPoll = 25
	return poll + time.Duration(f.line().Length()/stepsPerPoll)*rand.N(poll)
}

// StartAtOnce takes a turn whether or not one is free. The caller must call Done.
func (s *Step) StartAtOnce() {
	var err error
	s.turns, err = s.folder.limit()
	if err == nil {
		s.takeTurn()
	}
}

// attempt takes a turn if the step may, and reports whether its wait is over.
func (s *Step) attempt(ctx context.Context) (over bool) {
	var err error
	s.turns, err = s.folder.limit()
	if err != nil {
		return true
	}
	mutex, err := livefile.LockMutex(ctx, s.folder.file(mutexName))
	if err != nil {
		return true
	}
	defer filelock.Close(mutex)
	// A killed step can only make it look fuller, so ask who lives only after a no.
	files := s.folder.turnFiles()
	if !mayStart(s.chain, atWork(files), s.turns) {
		listed := len(files)
		files = slices.DeleteFunc(files, s.folder.clearIfDead)
		if len(files) < listed {
			defer s.ringNext()
		}
	}
	if !mayStart(s.chain, atWork(files), s.turns) {
		return false
	}
	s.takeTurn()
	return true
}

// takeTurn leaves s.turn nil if it fails, and the step then works without one.
func (s *Step) takeTurn() {
	s.turn, _ = livefile.Create(s.folder.file(turnFile{chain: s.chain, pid: os.Getpid()}.name()), nil)
}

// Done gives the step's turn, if it has one, to the next that can use it.
func (s *Step) Done() {
	if s.turn == nil && !s.waited {
		return
	}
	if s.turn != nil {
		_ = safefile.Remove(s.turn.Name())
		filelock.Close(s.turn)
		s.turn = nil
		s.ringNext()
	}
	if _, err := s.folder.limit(); err != nil { // our files may have kept the folder there
		s.folder.tidy()
	}
}

// ringNext wakes the first waiting step that may start now.
func (s *Step) ringNext() {
	working := atWork(s.folder.turnFiles())
	s.folder.line().RingAmong(func(id string) bool { return mayStart(Chain(id), working, s.turns) }, line.Look)
}

func atWork(files []turnFile) []Chain {
	var started []Chain
	for _, file := range files {
		started = append(started, file.chain)
	}
	return AtWork(started)
}

// clearIfDead removes the file of a step that was killed, and reports whether it was.
// The caller must have the mutex, outside which a new file is not locked yet.
func (f Folder) clearIfDead(turn turnFile) (dead bool) {
	return livefile.RemoveIfDead(f.file(turn.name()))
}
