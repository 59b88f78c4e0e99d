package acquire

import (
	"context"
	"errors"

	"github.com/heavylock/heavy-lock/internal/lock/steps"
	"github.com/heavylock/heavy-lock/internal/request"
)

// errOuterRunLeft ends the wait of a step that has no hold around it any more.
var errOuterRunLeft = errors.New("the outer run has left")

// takeTurn makes the handle a step of its hold, and waits until that may work. It fails
// with ctx's error, or errOuterRunLeft.
func (h *Handle) takeTurn(ctx context.Context, req request.Request) error {
	// The outermost heavy-lock is no step. It has all the turns, for those beneath it.
	if h.address.Run == "" || req.Caller.IsCommand() && h.Hold() != nil {
		return nil
	}
	h.address.Chain = h.address.Chain.NewChild()
	h.step = steps.Of(h.target.path, h.address.Run).NewStep(h.address.Chain)
	if req.Timeout != nil && *req.Timeout == 0 { // a longer timeout is for the lock, and not for a turn
		h.step.StartAtOnce()
		return nil
	}
	if err := h.step.Wait(ctx, req.PollInterval); err != nil {
		return err
	}
	if !h.step.Waited() || h.Hold() != nil {
		return nil
	}
	if _, holds := (inheritance{id: h.target.id, address: h.address}).holds(h.target.path); holds {
		return nil
	}
	h.target.markLeft()
	return errOuterRunLeft
}
