package protocol

import (
	"fmt"
	"os"
	"time"

	"github.com/heavylock/heavy-lock/internal/system/proc"
)

// An Identity remembers this process's start time, which goes into its record.
// Its zero value is ready.
type Identity struct {
	startTime string
	read      time.Time // when startTime was read, by the monotonic clock
	wall      time.Time // the same moment, by the clock that can be set
}

// StartTime applies rule 5: with an error, the caller must not take the lock.
// It reads the time again if the clock was set since the last call, because on
// Linux that changes what ps prints.
func (i *Identity) StartTime() (string, error) {
	now := time.Now()
	drift := now.Sub(i.wall) - now.Sub(i.read)
	if i.startTime != "" && drift.Abs() < time.Millisecond {
		return i.startTime, nil
	}
	startTime, err := proc.StartTime(os.Getpid())
	if err != nil {
		return "", fmt.Errorf("cannot read this process's start time: %w", err)
	}
	*i = Identity{startTime: startTime, read: now, wall: now.Round(0)}
	return startTime, nil
}
