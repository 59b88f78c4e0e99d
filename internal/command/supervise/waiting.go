package supervise

import (
	"context"
	"os"
	"slices"
	"syscall"
)

// waiting returns a context that a terminating signal cancels. end stops the
// watch and reports such a signal. One that comes later stays queued for Run.
func waiting(signals chan os.Signal) (ctx context.Context, end func() (Result, bool)) {
	ctx, cancel := context.WithCancel(context.Background())
	caught := make(chan syscall.Signal, 1)
	go func() {
		defer close(caught)
		// After end, what is already queued still counts as part of the wait.
		for ctx.Err() == nil || len(signals) > 0 {
			select {
			case <-ctx.Done():
			case sig := <-signals:
				if slices.Contains(terminating, sig.(syscall.Signal)) {
					caught <- sig.(syscall.Signal)
					cancel()
					return
				}
			}
		}
	}()
	return ctx, func() (Result, bool) {
		cancel()
		sig, ok := <-caught
		return killedBy(sig), ok
	}
}

func killedBy(sig syscall.Signal) Result { return Result{Code: 128 + int(sig), Signal: sig} }
