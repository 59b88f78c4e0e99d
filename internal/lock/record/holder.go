// Package record encodes what runs tell each other through files: the holder's
// record of rule 2, the note of a waiter or a member, and the terms that both
// may carry.
package record

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Holder is the record in the lock file, with the keys of rule 2 in their order.
type Holder struct {
	ID               string
	PID              int
	ProcessStartedAt string
	Command          string
	Cwd              string
	StartedAt        time.Time

	// Terms are in the gate's copy of the record, and never in the lock file.
	Terms Terms
}

const keysOfRule2 = 6

// NewID returns the id for a new hold.
func NewID() string { return uuid.NewString() }

// SafeInPath reports whether id has only the characters of a UUID. An id from
// another process must pass this before it becomes part of a file's name.
func SafeInPath(id string) bool { return strings.Trim(id, "0123456789abcdefABCDEF-") == "" }

// Is reports whether there is a holder, and it has that id.
func (h *Holder) Is(id string) bool { return h != nil && h.ID == id }

// Encode returns the bytes of rule 2.
func (h *Holder) Encode() []byte {
	return fmt.Appendf(nil, `{"id":%s,"pid":%d,"processStartedAt":%s,"command":%s,"cwd":%s,"startedAtMs":%d}`,
		Quote(h.ID), h.PID, Quote(h.ProcessStartedAt), Quote(h.Command), Quote(h.Cwd), h.StartedAt.UnixMilli())
}

// Decode reads a record, with its terms if it has any. It returns nil for one
// that rule 3 calls malformed.
func Decode(data []byte) *Holder {
	var h Holder
	var pid, ms float64
	o := parseObject(data)
	ok := o.text("id", &h.ID) && o.number("pid", &pid) && o.text("processStartedAt", &h.ProcessStartedAt) &&
		o.text("command", &h.Command) && o.text("cwd", &h.Cwd) && o.number("startedAtMs", &ms)
	if !ok || pid != math.Trunc(pid) || math.Abs(pid) > math.MaxInt32 {
		return nil
	}
	h.PID = int(pid)
	h.StartedAt = fromMillis(ms)
	if len(o) > keysOfRule2 {
		_ = json.Unmarshal(data, &h.Terms) // a term of the wrong type is left at zero
	}
	return &h
}

// Note describes the same run in the form that tickets and members use.
func (h *Holder) Note() Note {
	return Note{PID: h.PID, Command: h.Command, Cwd: h.Cwd, Since: h.StartedAt, Terms: h.Terms}
}
