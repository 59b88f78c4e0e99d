package record

import (
	"fmt"
	"time"
)

// A Note is what a waiter, or a member of a shared hold, says of itself.
type Note struct {
	PID     int
	Command string
	Cwd     string
	Since   time.Time // when a waiter arrived, or when a member entered
	Terms   Terms
}

// Encode returns the bytes of the note's file.
func (n Note) Encode() []byte {
	own := fmt.Appendf(nil, `{"pid":%d,"command":%s,"cwd":%s,"waitingSinceMs":%d}`,
		n.PID, Quote(n.Command), Quote(n.Cwd), n.Since.UnixMilli())
	return n.Terms.AddTo(own)
}

// DecodeNote reads a note's file, and reports whether it was whole.
func DecodeNote(data []byte) (n Note, ok bool) {
	var pid, ms float64
	o := parseObject(data)
	ok = o.number("pid", &pid) && o.text("command", &n.Command) && o.text("cwd", &n.Cwd) && o.number("waitingSinceMs", &ms)
	n.PID = int(pid)
	n.Since = fromMillis(ms)
	n.Terms = decodeTerms(o)
	return n, ok
}
