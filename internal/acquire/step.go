package acquire

import (
	"context"
	"errors"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/lock/steps"
	"github.com/heavylock/heavy-lock/internal/request"
)

// errOuterRunLeft is for a request that has no hold around it any more.
var errOuterRunLeft = errors.New("the outer run has left")

// placeAmongSteps gives a new handle its address in the hold. It waits for a turn if the
// handle is a step, and sets the limit that the request asks for its own steps. It fails with
// ctx's error, errOuterRunLeft or a *settings.BadValue.
func (h *Handle) placeAmongSteps(ctx context.Context, req request.Request) error {
	if h.target.id == "" { // under CI
		return nil
	}
	if req.Work == request.OthersWork { // whose caller uses LimitSteps
		h.descend()
		return nil
	}
	h.givenSteps = req.Steps

	// The hold has set the limit of the run that took the lock. If that run is a
	// heavy-lock, it is no step either: it has all the turns, for those beneath it.
	tookLock := h.Hold() != nil && !h.joined
	isStep := req.Work == request.OneCommand && (!tookLock || !req.Caller.IsCommand())
	var turns int
	if !tookLock {
		var err error
		turns, err = req.InnerSteps()
		if err != nil {
			return err
		}
	}

	if turns > 0 || isStep && h.address.Run != "" {
		h.descend()
	}
	if isStep && h.address.Run != "" {
		if err := h.takeTurn(ctx, req); err != nil {
			return err
		}
	}
	if turns > 0 {
		h.tightenLimit(ctx, turns)
	}
	return nil
}

// descend gives the handle a chain of its own, beneath the one that it has inherited.
func (h *Handle) descend() {
	// An outer run that is alone has the hold's id, and gives no address unless it must.
	if h.address.Run == "" && !h.target.shared {
		h.address = steps.Address{Hold: h.target.id, Run: h.target.id}
		if !record.SafeInPath(h.target.id) { // it is another implementation's
			h.address.Run = record.NewID()
		}
	}
	h.address.Chain = h.address.Chain.NewChild()
}

func (h *Handle) steps() steps.Folder { return steps.Of(h.target.path, h.address.Run) }

// takeTurn makes the handle a step of its hold, and waits until that may work.
func (h *Handle) takeTurn(ctx context.Context, req request.Request) error {
	h.step = h.steps().NewStep(h.address.Chain)
	if req.Timeout != nil && *req.Timeout == 0 { // a longer timeout is for the lock, and not for a turn
		h.step.StartAtOnce(ctx)
		return nil
	}
	if err := h.step.Wait(ctx, req.PollInterval); err != nil {
		return err
	}
	if h.step.Waited() && !h.HoldGoesOn() {
		return errOuterRunLeft
	}
	return nil
}

// tightenLimit sets a limit for the handle's own steps, unless one that is as low holds already.
func (h *Handle) tightenLimit(ctx context.Context, turns int) {
	if inForce := h.StepsInForce(); inForce > 0 && inForce <= turns {
		return
	}
	h.LimitSteps(turns)
	if h.step != nil { // a run that has lost its variables finds its way here by the step's file
		h.step.StartAtOnce(ctx)
	}
}

// StepsInForce returns how many of the handle's steps may work at once, or 0 for any number.
func (h *Handle) StepsInForce() int {
	if h.address.Run == "" {
		return 0
	}
	return h.steps().TurnsBeneath(h.address.Chain)
}

// LimitSteps lets some of the handle's steps work at once, in place of any number that an
// earlier call gave. 0 is no limit. The limits of the runs above still hold. Calls must not
// overlap each other, or the release.
func (h *Handle) LimitSteps(turns int) {
	if h.address.Run == "" || turns == h.turns {
		return
	}
	earlier := h.limit
	h.limit = nil
	h.turns = turns
	if turns > 0 {
		var err error
		h.limit, err = h.steps().SetLimit(h.address.Chain, turns)
		if err != nil {
			h.Warn(err)
		}
	}
	earlier.Lift() // last, so that there is no moment without a limit
}
