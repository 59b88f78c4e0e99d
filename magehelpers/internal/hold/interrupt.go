package hold

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync/atomic"
)

var errInterrupted = errors.New("interrupted while waiting for the lock")

// interrupted stays set: Mage allows five seconds to clean up after Ctrl-C,
// and a target that went on to its next command would start it in those.
var interrupted atomic.Bool

// untilInterrupted calls wait with a context that Ctrl-C also ends, since most callers have no
// context from Mage. After Ctrl-C it returns errInterrupted, even if wait has succeeded, so the
// caller must give back whatever wait has got.
func untilInterrupted(ctx context.Context, wait func(context.Context) error) error {
	// The context alone would miss a Ctrl-C that comes just as the lock does.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	err := wait(ctx)
	stop()
	signal.Stop(interrupts) // returns only when a signal under way has been delivered
	if len(interrupts) > 0 {
		interrupted.Store(true)
		return errInterrupted
	}
	return err
}
