package lockfile

import (
	"fmt"
	"os"
	"time"

	"github.com/heavylock/heavy-lock/internal/proc"
)

// An Identity is this process's start time, for rule 5.
type Identity struct {
	startTime  string
	read, wall time.Time // when it was read, and the same by the clock that can be set
}

// StartTime applies rule 5: with an error, the caller must not take the lock.
// It reads the time again if the clock was set since the last call, because on
// Linux that changes what ps prints.
func (i *Identity) StartTime() (string, error) {
	now := time.Now()
	if drift := now.Sub(i.wall) - now.Sub(i.read); i.startTime != "" && drift.Abs() < time.Millisecond {
		return i.startTime, nil
	}
	startTime, err := proc.StartTime(os.Getpid())
	if err != nil {
		return "", fmt.Errorf("cannot read this process's start time: %w", err)
	}
	*i = Identity{startTime, now, now.Round(0)}
	return startTime, nil
}
