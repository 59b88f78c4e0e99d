//go:build !portable

package memory

import (
	"os"
	"sync"

	"github.com/heavylock/heavy-lock/internal/system/procfs"
)

const (
	ownScore     = "/proc/self/oom_score_adj"
	highestScore = "1000\n"
)

// expendable keeps two starts from restoring each other's score.
var expendable sync.Mutex

// StartExpendable calls start, so that the processes that it starts are the first
// that the kernel kills if memory runs out. They inherit the score from this process,
// which has it for that moment: set on the child afterwards, it would miss the
// child's own first children.
func StartExpendable(start func() error) error {
	expendable.Lock()
	defer expendable.Unlock()
	if before, err := os.ReadFile(ownScore); err == nil {
		_ = os.WriteFile(ownScore, []byte(highestScore), 0)
		defer func() { _ = os.WriteFile(ownScore, before, 0) }()
	}
	return start()
}

// Reprieve undoes StartExpendable for what a command has left running, such as a tmux
// server. survivors is asked again after each change, since they may be forking.
func Reprieve(survivors func() []int) {
	expendable.Lock()
	usual := procfs.Read(ownScore)
	expendable.Unlock()
	const rounds = 5
	for range rounds {
		changed := false
		for _, pid := range survivors() {
			score := procfs.Path(pid, "oom_score_adj")
			if string(procfs.Read(score)) == highestScore {
				err := os.WriteFile(score, usual, 0)
				changed = changed || err == nil
			}
		}
		if !changed {
			return
		}
	}
}
