package proctree

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heavylock/heavy-lock/internal/system/procfs"
)

// forkedWithoutExec is PF_FORKNOEXEC. Only a process with this flag shares private
// pages with its parent.
const forkedWithoutExec = 0x40

func examine(pid int) (process, bool) {
	stat, err := procfs.ReadStat(pid)
	if err != nil || stat.Zombie() {
		return process{}, false
	}
	bytes, mappedBytes, detailed := cheapFigures(readMemoryFile(pid, "status", "\nVmRSS:"))
	return process{
		started:      stat.StartTicks,
		parent:       stat.Parent,
		group:        stat.Group,
		session:      stat.Session,
		threads:      stat.Threads,
		stopped:      stat.Stopped(),
		forked:       stat.Flags&forkedWithoutExec != 0 || !detailed, // gVisor has no flags, so any may be
		cpu:          time.Duration(stat.CPUTicks) * time.Second / procfs.TicksPerSecond,
		childCPU:     time.Duration(stat.ChildCPUTicks) * time.Second / procfs.TicksPerSecond,
		runnable:     stat.Runnable(),
		bytes:        bytes,
		mappedBytes:  mappedBytes,
		faultedBytes: stat.Faults * int64(os.Getpagesize()),
	}, true
}

// readMemoryFile reads one of the files that describe a process's memory, which should
// have a label. Once its first thread has exited, only the other threads' files do.
func readMemoryFile(pid int, name, label string) []byte {
	if data := procfs.Read(procfs.Path(pid, name)); bytes.Contains(data, []byte(label)) {
		return data
	}
	for _, thread := range procfs.Numbered(procfs.Path(pid, "task")) {
		if thread != pid {
			return procfs.Read(procfs.Path(pid, "task/"+strconv.Itoa(thread)+"/"+name))
		}
	}
	return nil
}

// cheapFigures reads /proc/PID/status. Under gVisor that is not detailed, and has only the total.
func cheapFigures(status []byte) (all, mapped int64, detailed bool) {
	field := func(name string) int64 { return procfs.NumberAfter(status, "\n"+name+":") << 10 }
	if !bytes.Contains(status, []byte("\nRssAnon:")) {
		return field("VmRSS"), 0, false
	}
	mapped = field("RssShmem")
	return field("RssAnon") + field("VmSwap") + mapped, mapped, true
}

func sessionOf(_ int, p process) int { return p.session }

func groupCPU(int) time.Duration { return 0 }

var kernelListsChildren = sync.OnceValue(func() bool {
	return unix.Access("/proc/thread-self/children", unix.R_OK) == nil
})

func newChildLister() childLister {
	if kernelListsChildren() {
		return listChildren
	}
	return listFromTable()
}

// listChildren reads a file for each thread, since a child is listed only under the
// one that forked it.
func listChildren(pid int, p process) (children []int, work int) {
	threads := []int{pid}
	if p.threads != 1 {
		threads = procfs.Numbered(procfs.Path(pid, "task"))
	}
	for _, thread := range threads {
		for _, word := range bytes.Fields(procfs.Read(procfs.Path(pid, "task/"+strconv.Itoa(thread)+"/children"))) {
			child, _ := strconv.Atoi(string(word))
			children = append(children, child)
		}
	}
	return children, len(threads)
}

func everyPID() []int { return procfs.Numbered("/proc") }

// newGroupLister asks for every process's group, once, which takes no file. That does not
// work with a foreign /proc.
func newGroupLister() groupLister {
	var byGroup map[int][]int
	return func(group int) (members []int, work int) {
		if byGroup == nil && !procIsForeign() {
			work = 20
			byGroup = map[int][]int{}
			for _, pid := range everyPID() {
				if itsGroup, err := unix.Getpgid(pid); err == nil {
					byGroup[itsGroup] = append(byGroup[itsGroup], pid)
				}
			}
		}
		return byGroup[group], work
	}
}

func hasRunnableThread(pid int, p process) bool {
	if p.runnable || p.threads == 1 {
		return p.runnable
	}
	return slices.ContainsFunc(procfs.Numbered(procfs.Path(pid, "task")), func(thread int) bool {
		stat, _ := procfs.ReadThreadStat(pid, thread)
		return stat.Runnable()
	})
}

// procIsForeign reports whether /proc was mounted in another pid namespace. A tree
// then goes by that namespace's pids, since ours name other processes there.
func procIsForeign() bool { return procfs.Self() != os.Getpid() }

// visiblePID returns the number that /proc has for a pid of our own namespace, or 0.
func visiblePID(pid int) int {
	if !procIsForeign() {
		return pid
	}
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return 0
	}
	defer func() { _ = unix.Close(fd) }()
	return int(procfs.NumberAfter(procfs.Read("/proc/self/fdinfo/"+strconv.Itoa(fd)), "\nPid:"))
}

// send signals a process by the number that /proc has for it.
func send(pid int, sig unix.Signal) error {
	if !procIsForeign() {
		return unix.Kill(pid, sig)
	}
	fd, err := unix.Open(procfs.Path(pid, ""), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	return unix.PidfdSendSignal(fd, sig, nil, 0)
}
