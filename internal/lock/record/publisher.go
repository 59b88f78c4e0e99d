package record

import (
	"bytes"
	"fmt"
	"os"
	"sync"
)

// A Publisher keeps a run's [Activity] up to date at the end of its note, or of the gate's
// copy. It writes in place, since the file must stay the one that is locked. It is safe for
// concurrent use. A nil Publisher does nothing, and nor does one whose file is closed.
type Publisher struct {
	file   *os.File
	offset int64 // of the closing brace that the file had at first

	mu   sync.Mutex
	last []byte // what it wrote there
}

// NewPublisher is for a file that has just had object written to it.
func NewPublisher(file *os.File, object []byte) *Publisher {
	return &Publisher{file: file, offset: int64(len(object) - len("}")), last: []byte("}")}
}

// Publish puts an activity in place of the last one, unless they are the same. A reader that
// catches it halfway finds no JSON, and must read again.
func (p *Publisher) Publish(activity Activity) {
	if p == nil {
		return
	}
	object := Marshal(activity)

	p.mu.Lock()
	defer p.mu.Unlock()
	padded := fmt.Appendf(nil, "%-*s", len(p.last), asMoreKeys(object))
	if !bytes.Equal(padded, p.last) {
		p.last = padded
		_, _ = p.file.WriteAt(padded, p.offset)
	}
}
