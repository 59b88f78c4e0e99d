package steps

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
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
	folder     Folder
	chain      Chain
	turn       *os.File // live; nil until it has one
	usedFolder bool     // it has found a limit there
	waited     bool
}

// NewStep returns a step of the folder's outer run. It touches no file.
func (f Folder) NewStep(chain Chain) *Step { return &Step{folder: f, chain: chain} }

// Waited reports whether [Step.Wait] had to, and so whether time has passed in which
// the outer run may have left.
func (s *Step) Waited() bool { return s.waited }

// Wait returns once the step has a turn, or the turns cannot be reached, as when
// there is no limit or the outer run has left. It fails only if ctx ends. Either way the
// caller must call Done. A step that is killed rings no bell, so it also looks about every poll.
func (s *Step) Wait(ctx context.Context, poll time.Duration) error {
	if over := s.attempt(ctx); over {
		return ctx.Err()
	}
	s.waited = true
	note := record.Note{PID: os.Getpid(), Since: time.Now(), Terms: record.Terms{Namespace: proc.Namespace()}}
	ticket := line.NewTicket(s.folder.line(), string(s.chain), note, line.Arrival(), false)
	// One bell may have stood for two turns, or have come to a step that gives up.
	defer s.folder.ringNext()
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
			s.folder.ringNext()
		}
	}
}

// spread lengthens a poll at random when many steps wait. One step's look clears a
// killed one away for all, so between them they need not look as often.
func (f Folder) spread(poll time.Duration) time.Duration {
	const stepsPerPoll = 25
	return poll + time.Duration(f.line().Length()/stepsPerPoll)*rand.N(poll)
}

// StartAtOnce takes a turn whether or not one is free, unless the step has one. The caller
// must call Done.
func (s *Step) StartAtOnce(ctx context.Context) {
	if s.turn == nil {
		s.takeTurnIf(ctx, func() bool { return true })
	}
}

// attempt takes a turn if the step may, and reports whether its wait is over.
func (s *Step) attempt(ctx context.Context) (over bool) {
	return s.takeTurnIf(ctx, func() bool {
		// A killed run can only make it look fuller, so ask who lives only after a no.
		all := s.folder.list()
		if all.admits(s.chain) {
			return true
		}
		live := s.folder.withoutDead(all)
		if len(live.files) < len(all.files) {
			s.folder.ringNext()
		}
		return live.admits(s.chain)
	})
}

// takeTurnIf asks mayStart under the mutex, and reports whether the step can go ahead. It
// goes ahead without a turn if the folder has no limit, or cannot be used.
func (s *Step) takeTurnIf(ctx context.Context, mayStart func() bool) (goAhead bool) {
	if len(s.folder.list().limits) == 0 {
		return true
	}
	s.usedFolder = true
	mutex, err := livefile.LockMutex(ctx, s.folder.file(mutexName))
	if err != nil {
		return true
	}
	defer filelock.Close(mutex)
	if !mayStart() {
		return false
	}
	// Tidying needs no mutex, and can take a new file for a dead one before it is locked.
	for range safefile.Retries {
		s.turn, err = livefile.Create(s.folder.file(fileName(s.chain, os.Getpid(), stepSuffix)), nil)
		if !errors.Is(err, filelock.ErrHeld) {
			break
		}
	}
	return true
}

// Done gives the step's turn, if it has one, to the next that can use it. It does nothing
// on a nil Step.
func (s *Step) Done() {
	if s == nil || !s.usedFolder {
		return
	}
	livefile.Remove(s.turn)
	s.turn = nil
	s.folder.ringNext()
	s.folder.tidy() // our files may have kept the folder there
}
