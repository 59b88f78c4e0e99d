package record

import (
	"bytes"
	"fmt"

	"github.com/heavylock/heavy-lock/internal/system/proc"
)

// Terms is what a run of ours tells the others beyond rule 2: more keys in the
// gate's copy and in a ticket's note. A field is zero where a run did not say.
type Terms struct {
	Namespace int64 // the pid namespace that the pid belongs to
	Key       int64 // by which the history knows its command
	Need      int64 // bytes

	// Only a run that shares has these.
	Slots, Budget      int64
	UsualMs, LongestMs int64
	Use                int64 // bytes, of a member
}

// Foreign reports whether the run's pid is from another pid namespace, and so
// means nothing here.
func (t Terms) Foreign() bool { return t.Namespace != 0 && t.Namespace != proc.Namespace() }

// Shares reports whether the run lets others run beside it.
func (t Terms) Shares() bool { return t.Slots > 1 }

// AddTo returns a JSON object with the terms after its own keys.
func (t Terms) AddTo(object []byte) []byte {
	out := bytes.Clone(object[:len(object)-1])
	for _, n := range t.numbers() {
		if *n.value != 0 {
			out = fmt.Appendf(out, `,"%s":%d`, n.key, *n.value)
		}
	}
	return append(out, '}')
}

type number struct {
	key   string
	value *int64
}

func (t *Terms) numbers() []number {
	return []number{
		{"pidNamespace", &t.Namespace},
		{"key", &t.Key},
		{"needBytes", &t.Need},
		{"slots", &t.Slots},
		{"budgetBytes", &t.Budget},
		{"usualMs", &t.UsualMs},
		{"longestMs", &t.LongestMs},
		{"useBytes", &t.Use},
	}
}

func decodeTerms(o object) (t Terms) {
	for _, n := range t.numbers() {
		var value float64
		if o.number(n.key, &value) && value > 0 {
			*n.value = int64(min(value, exactLimit))
		}
	}
	return t
}
