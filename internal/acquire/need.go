package acquire

import (
	"cmp"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/proc"
)

// setTerms works out what the run tells the others of itself. Only a run that shares
// reads the history for that.
func (r *Run) setTerms() {
	r.self.Terms = record.Terms{Namespace: proc.Namespace(), Key: r.subject.Key, Need: r.req.Need}
	if r.req.Slots > 1 || r.req.Guard {
		r.budget = r.req.BudgetOrDefault()
	}
	// With no budget, the machine has not said what it has, so nothing is known to fit.
	if r.req.Slots <= 1 || r.budget == 0 {
		r.self.Terms.WhyAlone = r.req.WhyAlone
		return
	}
	r.estimator = r.req.store().Estimator(r.subject)
	r.self.Terms = r.sharingTerms()
}

// sharingTerms returns the run's terms by what the estimator knows now.
func (r *Run) sharingTerms() record.Terms {
	cost := r.estimator.Cost()
	terms := r.self.Terms
	terms.Slots = r.req.Slots
	terms.Budget = r.budget
	terms.Need = cmp.Or(r.req.Need, max(r.estimator.Need(r.budget), r.req.MinNeed))
	if r.req.Need > 0 {
		terms.NeedGiven = 1
	}
	terms.UsualMs = cost.Usual().Milliseconds()
	if cost.Measured() { // others let a run pass by its longest time, so that must be of a whole run
		terms.LongestMs = cost.Longest.Milliseconds()
	}
	return terms
}

// relearnNeed works a waiter's need out again, from the holds that have ended since it
// arrived. So when the first of several new commands proves light, the rest run together.
func (r *Run) relearnNeed() {
	if r.estimator == nil || r.req.Need > 0 || !r.ticket.Posted() {
		return
	}
	r.estimator.Update()
	if terms := r.sharingTerms(); terms.Need != r.self.Terms.Need {
		r.self.Terms = terms
		r.ticket.SetTerms(terms)
	}
}
