// Package record is rule 2: the bytes of the lock file, and how to read and
// write such a file without harm to whatever else may be at its path.
//
// Each system supplies openFile, openFolder, remove, rename, spare, Append, Bequeath
// and Writable.
package record

import (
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

	Terms Terms // never in the lock file
}

// NewID returns the id for a new hold.
func NewID() string { return uuid.NewString() }

// SafeInPath reports whether id, from another process, is made like a UUID.
func SafeInPath(id string) bool { return strings.Trim(id, "0123456789abcdefABCDEF-") == "" }

// Is reports whether there is a holder, and it has that id.
func (h *Holder) Is(id string) bool { return h != nil && h.ID == id }

// Encode returns the bytes of rule 2.
func (h *Holder) Encode() []byte {
	return fmt.Appendf(nil, `{"id":%s,"pid":%d,"processStartedAt":%s,"command":%s,"cwd":%s,"startedAtMs":%d}`,
		Quote(h.ID), h.PID, Quote(h.ProcessStartedAt), Quote(h.Command), Quote(h.Cwd), h.StartedAt.UnixMilli())
}

// Decode returns nil for what rule 3 says is not a holder.
func Decode(data []byte) *Holder {
	var h Holder
	var pid, ms float64
	o := parseObject(data)
	ok := o.text("id", &h.ID) && o.number("pid", &pid) && o.text("processStartedAt", &h.ProcessStartedAt) &&
		o.text("command", &h.Command) && o.text("cwd", &h.Cwd) && o.number("startedAtMs", &ms)
	if !ok || pid != math.Trunc(pid) || math.Abs(pid) > math.MaxInt32 {
		return nil
	}
	h.PID, h.StartedAt, h.Terms = int(pid), fromMillis(ms), decodeTerms(o)
	return &h
}

// Note returns what the holder would say of itself in a ticket's note.
func (h *Holder) Note() Waiter {
	return Waiter{PID: h.PID, Command: h.Command, Cwd: h.Cwd, Since: h.StartedAt, Terms: h.Terms}
}
