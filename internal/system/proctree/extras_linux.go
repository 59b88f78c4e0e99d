//go:build !portable

package proctree

import (
	"bytes"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heavylock/heavy-lock/internal/system/procfs"
)

// readExactly reports false if the kernel does not say.
func readExactly(pid int) (exactFigures, bool) {
	const label = "\nPss_Anon:"
	rollup := readMemoryFile(pid, "smaps_rollup", label)
	field := func(name string) int64 { return procfs.NumberAfter(rollup, "\n"+name+":") << 10 }
	lazy := field("LazyFree")
	private := field("Anonymous") - lazy
	rest := field("SwapPss") + field("Pss_Shmem")
	return exactFigures{
		whole:   private + rest,
		share:   max(0, field("Pss_Anon")-lazy) + rest,
		written: max(0, private-field("Shared_Clean")-field("Shared_Dirty")) + rest,
		lazy:    lazy,
	}, bytes.Contains(rollup, []byte(label))
}

// reapedCPU returns the time of the children that this process has collected.
func reapedCPU() time.Duration {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// hasMark looks in a process's environment. The answer is not settled while the
// process has yet to exec, or is in the middle of that.
func hasMark(pid int, mark string) (has, settled bool) {
	stat, _ := procfs.ReadStat(pid)
	environment := readMemoryFile(pid, "environ", "=")
	return bytes.Contains(environment, []byte(mark)), len(environment) > 0 && stat.Flags&forkedWithoutExec == 0
}
