package memory

import (
	"os"
	"sync"
)

const maxrssUnit = 1024

// AvailableIsExact says that Available can be trusted to tell when memory runs out.
const AvailableIsExact = true

// expendable keeps two starts from restoring each other's score.
var expendable sync.Mutex

// StartExpendable calls start, so that the processes that it starts are the first
// that the kernel kills if memory runs out. They inherit the score from this process,
// which has it for that moment: set on the child afterwards, it would miss the
// child's own first children.
func StartExpendable(start func() error) error {
	const score = "/proc/self/oom_score_adj"
	expendable.Lock()
	defer expendable.Unlock()
	if before, err := os.ReadFile(score); err == nil {
		_ = os.WriteFile(score, []byte("1000"), 0)
		defer func() { _ = os.WriteFile(score, before, 0) }()
	}
	return start()
}
