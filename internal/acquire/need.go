package acquire

import (
	"cmp"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
	"github.com/heavylock/heavy-lock/internal/system/proc"
)

// A need works out what a run tells the others of itself: its terms.
type need struct {
	spec      Spec
	subject   history.Subject
	budget    int64              // 0 unless the run shares or is guarded
	estimator *history.Estimator // nil unless it shares
}

// newNeed reads the history, but only for a run that shares.
func newNeed(spec Spec, subject history.Subject) *need {
	n := &need{spec: spec, subject: subject}
	if spec.Slots > 1 || spec.Guard {
		n.budget = spec.BudgetOrDefault()
	}
	// With no budget, the machine has not said what it has, so nothing is known to fit.
	if spec.Slots > 1 && n.budget > 0 {
		n.estimator = history.Store(spec.History).Estimator(subject)
	}
	return n
}

// terms returns the run's terms, by what is known now.
func (n *need) terms() record.Terms {
	terms := record.Terms{
		Namespace:      proc.Namespace(),
		Key:            n.subject.Key,
		Need:           n.spec.Need,
		GiveWayAfterMs: n.spec.giveWayAfter().Milliseconds(),
	}
	if n.estimator == nil {
		terms.WhyAlone = n.spec.WhyAlone
		return terms
	}
	terms.Slots = n.spec.Slots
	terms.Budget = n.budget
	terms.Need = cmp.Or(n.spec.Need, max(n.estimator.Need(n.budget), n.spec.MinNeed))
	if n.spec.Need > 0 {
		terms.NeedGiven = 1
	}
	cost := n.estimator.Cost()
	terms.UsualMs = cost.Usual().Milliseconds()
	if cost.Measured() { // others let a run pass by its longest time, so that must be of a whole run
		terms.LongestMs = cost.Longest.Milliseconds()
	}
	return terms
}

// isLearned reports whether the need comes from the history, and so can change.
func (n *need) isLearned() bool { return n.estimator != nil && n.spec.Need == 0 }

// isGuess reports whether the need is learned, but not yet from the command's own success.
func (n *need) isGuess() bool { return n.isLearned() && n.estimator.IsGuess() }

// relearn returns the terms after the holds that have ended since the last call. The
// need must be a learned one.
func (n *need) relearn() record.Terms {
	n.estimator.Update()
	return n.terms()
}
