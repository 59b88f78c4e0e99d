package record

import (
	"fmt"
	"time"
)

// Waiter is what a run in line says of itself.
type Waiter struct {
	PID     int
	Command string
	Cwd     string
	Since   time.Time
	Terms   Terms
}

// Encode returns the note beside a ticket.
func (w Waiter) Encode() []byte {
	return w.Terms.AddTo(fmt.Appendf(nil, `{"pid":%d,"command":%s,"cwd":%s,"waitingSinceMs":%d}`,
		w.PID, Quote(w.Command), Quote(w.Cwd), w.Since.UnixMilli()))
}

// DecodeWaiter reads the note beside a ticket.
func DecodeWaiter(data []byte) (w Waiter, ok bool) {
	var pid, ms float64
	o := parseObject(data)
	ok = o.number("pid", &pid) && o.text("command", &w.Command) && o.text("cwd", &w.Cwd) && o.number("waitingSinceMs", &ms)
	w.PID, w.Since, w.Terms = int(pid), fromMillis(ms), decodeTerms(o)
	return w, ok
}
