package record

import (
	"slices"

	"github.com/heavylock/heavy-lock/internal/system/proc"
)

// Terms is what a run of ours tells the others beyond rule 2: more keys in the
// gate's copy and in its note. A field is zero where a run did not say.
// docs/protocol.md has the keys.
type Terms struct {
	Namespace int64    `json:"pidNamespace,omitempty"` // the pid namespace that the pid belongs to
	Key       int64    `json:"key,omitempty"`          // by which the history knows its command
	Need      int64    `json:"needBytes,omitempty"`
	NeedGiven bool     `json:"needIsGiven,omitempty"` // the user gave Need, which was not learned
	InProgram bool     `json:"inProgram,omitempty"`   // it is part of a Go program, and not a heavy-lock process
	WhyAlone  WhyAlone `json:"whyAlone,omitempty"`
	GaveWay   bool     `json:"gaveWay,omitempty"` // it has no lock any more, and Need is what it used then

	// Masked is the command without its secrets, if it has any. Only the run itself can
	// know where an argument with spaces ends.
	Masked string `json:"masked,omitempty"`

	// Only a run that shares has these. If the files of a shared hold ever change their
	// meaning, rename the key for Slots: each build then takes the other for a run that is alone.
	Slots      int64   `json:"sharedSlots,omitempty"`
	Budget     int64   `json:"budgetBytes,omitempty"`
	UsualMs    int64   `json:"usualMs,omitempty"`
	LongestMs  int64   `json:"longestMs,omitempty"`
	Family     int64   `json:"family,omitempty"`     // as in the history
	Processors float64 `json:"processors,omitempty"` // that it may use
	Load       float64 `json:"load,omitempty"`       // how many of them it keeps busy
	LengthMs   int64   `json:"lengthMs,omitempty"`   // UsualMs, or else its family's

	Activity
}

// WhyAlone is why a run does not share. Other builds read the numbers, so they never change.
type WhyAlone int64

// The reasons.
const (
	NoReason          WhyAlone = 0 // it shares, or did not say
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
// are milliseconds since 1970.
type Activity struct {
	Use            int64 `json:"useBytes,omitempty"`
	TrustedUntilMs int64 `json:"trustedUntilMs,omitempty"` // after which Use is too old to end anyone for
	IdleSinceMs    int64 `json:"idleSinceMs,omitempty"`    // since when its command has been idle, if it is
	GuardedAtMs    int64 `json:"guardedAtMs,omitempty"`    // when it last looked, if it can end half of what it uses
	EndingAtMs     int64 `json:"endingAtMs,omitempty"`     // when its guard began to end its command, until that is done

	// Commands has the pid of each command that the run has started in its hold, and Starting for
	// one that it is starting. Whatever descends from them joins the hold.
	Commands []int `json:"commands,omitempty"`
}

// Starting stands for a command whose pid is not known yet.
const Starting = 0

// Foreign reports whether the run's pid is from another pid namespace, and so
// means nothing here.
func (t Terms) Foreign() bool { return t.Namespace != 0 && t.Namespace != proc.Namespace() }

// Shares reports whether the run lets others run beside it.
func (t Terms) Shares() bool { return t.Slots > 1 }

// AddTo returns a JSON object with the terms after its own keys.
func (t Terms) AddTo(object []byte) []byte {
	return slices.Concat(object[:len(object)-len("}")], asMoreKeys(Marshal(t)))
}

// asMoreKeys turns a JSON object into the text that takes the place of another object's
// closing brace, and adds its keys to that object.
func asMoreKeys(object []byte) []byte {
	if string(object) == "{}" {
		return []byte("}")
	}
	return slices.Concat([]byte(","), object[len("{"):])
}
