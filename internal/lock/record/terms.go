package record

import (
	"bytes"
	"fmt"

	"github.com/heavylock/heavy-lock/internal/system/proc"
)

// Terms is what a run of ours tells the others beyond rule 2: more keys in the
// gate's copy and in its note. A field is zero where a run did not say, as an older
// release does not. docs/protocol.md has the keys.
type Terms struct {
	Namespace      int64 // the pid namespace that the pid belongs to
	Key            int64 // by which the history knows its command
	Need           int64 // bytes
	WhyAlone       WhyAlone
	GiveWayAfterMs int64 // how long its command must be idle to give way, if it ever does

	// Only a run that shares has these.
	Slots     int64
	Budget    int64 // bytes
	NeedGiven int64 // 1 if the user gave Need
	UsualMs   int64
	LongestMs int64

	Activity
}

// WhyAlone is why a run does not share. The numbers are stored, and so never change.
type WhyAlone int64

// The reasons.
const (
	NoReason          WhyAlone = 0 // it shares, or is an older release
	OneSlotByDefault  WhyAlone = 1
	OneSlotByFile     WhyAlone = 2
	OneSlotByVariable WhyAlone = 3
	AloneByOption     WhyAlone = 4
	AloneByRule       WhyAlone = 5
	OwnLockFile       WhyAlone = 6
	CannotShare       WhyAlone = 7
)

// WasAsked reports whether the user asked for this very run to be alone.
func (w WhyAlone) WasAsked() bool { return w == AloneByOption || w == AloneByRule }

// Activity is the part of the terms that changes while a run has the lock. Its times
// are milliseconds since 1970. A run that is alone publishes only IdleSinceMs.
type Activity struct {
	Use            int64 // bytes
	TrustedUntilMs int64 // after which Use is too old to end anyone for
	IdleSinceMs    int64 // since when its command has been idle, if it is
	GuardedAtMs    int64 // when it last looked, if it can end half of what it uses
	EndingAtMs     int64 // when its guard began to end its command, until that is done
}

// Foreign reports whether the run's pid is from another pid namespace, and so
// means nothing here.
func (t Terms) Foreign() bool { return t.Namespace != 0 && t.Namespace != proc.Namespace() }

// Shares reports whether the run lets others run beside it.
func (t Terms) Shares() bool { return t.Slots > 1 }

// AddTo returns a JSON object with the terms, but for the Activity, after its own keys.
func (t Terms) AddTo(object []byte) []byte {
	out := bytes.Clone(object[:len(object)-1])
	for _, f := range t.fixedFields() {
		if *f.value != 0 {
			out = fmt.Appendf(out, `,"%s":%d`, f.key, *f.value)
		}
	}
	return append(out, '}')
}

// Encode returns the activity as the members of a JSON object, without braces. It is
// padded to the same length whatever it says, so that it can be written over in place.
func (a Activity) Encode() []byte {
	var members [][]byte
	for _, f := range a.changingFields() {
		members = append(members, fmt.Appendf(nil, `"%s":%16d`, f.key, *f.value))
	}
	return bytes.Join(members, []byte(","))
}

// A field is one of the terms, and its key.
type field struct {
	key   string
	value *int64
}

func (t *Terms) fixedFields() []field {
	return []field{
		{"pidNamespace", &t.Namespace},
		{"key", &t.Key},
		{"needBytes", &t.Need},
		{"whyAlone", (*int64)(&t.WhyAlone)},
		{"giveWayAfterMs", &t.GiveWayAfterMs},
		{"slots", &t.Slots},
		{"budgetBytes", &t.Budget},
		{"needGiven", &t.NeedGiven},
		{"usualMs", &t.UsualMs},
		{"longestMs", &t.LongestMs},
	}
}

func (a *Activity) changingFields() []field {
	return []field{
		{"useBytes", &a.Use},
		{"idleSinceMs", &a.IdleSinceMs},
		{"guardedAtMs", &a.GuardedAtMs},
		{"endingAtMs", &a.EndingAtMs},
		{"trustedUntilMs", &a.TrustedUntilMs},
	}
}

func decodeTerms(o object) (t Terms) {
	for _, f := range append(t.fixedFields(), t.changingFields()...) {
		var value float64
		if o.number(f.key, &value) && value > 0 {
			*f.value = int64(min(value, exactLimit))
		}
	}
	return t
}
