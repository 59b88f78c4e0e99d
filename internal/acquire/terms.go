package acquire

import (
	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/memory"
	"github.com/heavylock/heavy-lock/internal/system/proc"
)

// terms returns what the run tells the others of itself, by what is known now.
func (r *Run) terms() record.Terms {
	terms := record.Terms{
		Namespace: proc.Namespace(),
		Key:       r.subject.Key,
		Need:      r.req.Memory,
		NeedGiven: r.req.Memory > 0,
		InProgram: !r.req.Caller.IsCommand(),
	}
	if masked := r.req.MaskedCommand(); masked != r.req.Command {
		terms.Masked = masked
	}
	if r.estimator == nil {
		terms.WhyAlone = r.req.WhyAlone
		return terms
	}

	terms.Slots = r.req.Settings.Slots
	terms.Budget = r.req.Settings.Budget
	if !terms.NeedGiven {
		terms.Need = max(r.estimator.Need(terms.Budget), r.req.MinNeed)
	}
	load, length := r.estimator.Work()
	terms.Family = r.subject.Family
	terms.Processors = memory.Processors()
	terms.Load = min(load, terms.Processors)
	terms.LengthMs = length.Milliseconds()
	cost := r.estimator.Cost()
	terms.UsualMs = cost.Usual().Milliseconds()
	if cost.Measured() { // others let a run pass by its longest time, so that must be of a whole run
		terms.LongestMs = cost.Longest.Milliseconds()
	}
	return terms
}

// learnsNeed reports whether the run's need comes from the history, and so can change.
func (r *Run) learnsNeed() bool { return r.estimator != nil && r.req.Memory == 0 }

// relearn works a waiter's terms out again, from the holds that have ended since it
// arrived. So when the first of several new commands proves light, the rest run together.
func (r *Run) relearn() {
	if r.estimator == nil || !r.place.ticket.Posted() {
		return
	}
	r.estimator.Update()
	terms := r.terms()
	if terms.Need != r.self.Terms.Need || terms.Load != r.self.Terms.Load {
		r.self.Terms = terms
		r.place.ticket.SetTerms(terms)
	}
}
