package hold

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heavylock/heavy-lock/internal/explain"
	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

// With no limit on steps, the locked commands of a Mage process work one at a time, since
// whoever wrote Locked has said that each is heavy. This turn is the process's own affair. It
// is not one of the hold's, because a nested heavy-lock must start at once, by rule 7.
//
// Nobody asked for this limit, so it must never make a magefile hang. A locked server may run
// beside its locked tests. So a command that is idle passes its turn on, and runs on without it.

// idleTurn is how long a command must be idle to pass its turn on.
const idleTurn = 10 * time.Second

var (
	turnTaken      = make(chan struct{}, 1) // full while a command has the turn
	waitingForTurn atomic.Int64
)

// A turn is one command's.
type turn struct {
	stderr io.Writer
	passed sync.Once
}

// awaitTurn waits for the turn, in the order of arrival. The caller must pass it on.
func awaitTurn(ctx context.Context, stderr io.Writer) (*turn, error) {
	waitingForTurn.Add(1)
	defer waitingForTurn.Add(-1)
	select {
	case turnTaken <- struct{}{}:
		return &turn{stderr: stderr}, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("stopped waiting for a turn: %w", ctx.Err())
	}
}

// pass lets the next command start. It does nothing on a nil turn, or a second time.
func (t *turn) pass() {
	if t != nil {
		t.passed.Do(func() { <-turnTaken })
	}
}

// watch is a proctree.Watch that passes the turn on if the command idles while another waits.
func (t *turn) watch(start func() (proctree.Scope, error)) (ended func(), err error) {
	scope, err := start()
	if err != nil {
		return nil, err
	}
	tree := proctree.New(scope)
	running, end := context.WithCancel(context.Background())
	watchOver := make(chan struct{})
	go func() {
		defer close(watchOver)
		if isInTheWay := awaitIdleAndWanted(running, tree); isInTheWay {
			explain.Say(t.stderr, explain.PassedTurn(idleTurn))
			t.pass()
		}
	}()
	return func() {
		end()
		<-watchOver
	}, nil
}

// awaitIdleAndWanted reports true once a tree has been idle for idleTurn, and a command waits
// for the turn. It reports false if ctx ends first. A tree that the system cannot measure
// counts as idle, since to hang would be worse.
func awaitIdleAndWanted(ctx context.Context, tree *proctree.Tree) bool {
	const pause = time.Second / 2
	meter := proctree.Meter{Rough: true}
	quiet := proctree.NewQuiet(time.Now(), idleTurn)
	for quiet.For() < idleTurn || waitingForTurn.Load() == 0 {
		due := time.Now().Add(pause)
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pause):
		}
		usage := meter.Sample(tree)
		quiet.Update(time.Now(), usage, &meter)
		// Time for which all of Mage was stopped, as by Ctrl-Z, says nothing of the command.
		if time.Since(due) > idleTurn/2 {
			quiet.Restart()
		}
	}
	return true
}
