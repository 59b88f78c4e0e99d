package text

import (
	"bytes"
	"io"
	"slices"
	"sync"
	"time"
)

const (
	// grace is how long a line may take to be written before its run goes on.
	grace = 100 * time.Millisecond
	// backlog is how many lines may wait behind one that is stuck.
	backlog = 16
)

// An Outbox writes lines in order, without letting a stream that is blocked,
// by Ctrl-S or a full pipe, hold up the caller.
type Outbox struct {
	out io.Writer

	mu      sync.Mutex
	lines   [][]byte      // the first is being written
	drained chan struct{} // closed when lines is next empty
}

// NewOutbox returns an Outbox for a stream, or the stream itself if it is one, so
// that all who share it keep their lines in order.
func NewOutbox(out io.Writer) *Outbox {
	if already, ok := out.(*Outbox); ok {
		return already
	}
	return &Outbox{out: out}
}

// Write never fails. With a healthy stream it returns once line is written.
func (o *Outbox) Write(line []byte) (int, error) {
	o.mu.Lock()
	idle := len(o.lines) == 0
	if len(o.lines) > backlog {
		o.lines = slices.Delete(o.lines, 1, 2) // the newest says most
	}
	o.lines = append(o.lines, bytes.Clone(line))
	if idle {
		o.drained = make(chan struct{})
	}
	o.mu.Unlock()
	if idle {
		go o.drain()
		o.Flush(grace)
	}
	return len(line), nil
}

// drain writes lines until none is left. At most one runs at a time.
func (o *Outbox) drain() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for ; len(o.lines) > 0; o.lines = o.lines[1:] {
		line := o.lines[0]
		o.mu.Unlock()
		_, _ = o.out.Write(line)
		o.mu.Lock()
	}
	close(o.drained)
}

// Flush waits until every line is written, for at most limit.
func (o *Outbox) Flush(limit time.Duration) {
	o.mu.Lock()
	drained := o.drained
	o.mu.Unlock()
	if drained == nil {
		return
	}
	// Counting ticks leaves out any time for which the whole process was paused.
	const ticks = 4
	for range ticks {
		select {
		case <-drained:
			return
		case <-time.After(limit / ticks):
		}
	}
}
