//go:build unix

package proctree

import (
	"syscall"
	"time"

	"github.com/heavylock/heavy-lock/internal/system/memory"
)

// SpentBy reads what the kernel has said of a command that was waited for.
func SpentBy(usage *syscall.Rusage) Spent {
	return Spent{Peak: memory.Largest(usage), CPU: time.Duration(usage.Utime.Nano() + usage.Stime.Nano())}
}
