package proctree

import (
	"bytes"
	"os"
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
	status := procfs.Read(procfs.Path(pid, "status"))
	private := procfs.NumberAfter(status, "\nRssAnon:") << 10
	sharedMappings := procfs.NumberAfter(status, "\nRssShmem:") << 10
	p := process{
		started:      stat.StartTicks,
		parent:       stat.Parent,
		group:        stat.Group,
		session:      stat.Session,
		threads:      stat.Threads,
		stopped:      stat.Stopped(),
		cpu:          time.Duration(stat.CPUTicks) * time.Second / procfs.TicksPerSecond,
		bytes:        private + sharedMappings,
		sharedAtMost: sharedMappings,
		faultedBytes: stat.Faults * int64(os.Getpagesize()),
	}
	if stat.Flags&forkedWithoutExec != 0 {
		p.sharedAtMost = p.bytes
	}
	return p, true
}

func sessionOf(_ int, p process) int { return p.session }

func ownSession() int {
	stat, _ := procfs.ReadStat(procfs.Self())
	return stat.Session
}

// exactOvercount returns the part of a process's memory that is other processes'
// share of its pages, or 0 if the kernel does not say.
func exactOvercount(pid int) int64 {
	rollup := procfs.Read(procfs.Path(pid, "smaps_rollup"))
	if !bytes.Contains(rollup, []byte("\nPss_Anon:")) {
		return 0
	}
	// Both figures are from one reading, so a process that grows does not skew them.
	private := procfs.NumberAfter(rollup, "\nAnonymous:") - procfs.NumberAfter(rollup, "\nPss_Anon:")
	mapped := procfs.NumberAfter(procfs.Read(procfs.Path(pid, "status")), "\nRssShmem:") - procfs.NumberAfter(rollup, "\nPss_Shmem:")
	return (max(0, private) + max(0, mapped)) << 10
}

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

// groupMembers asks for every process's group, which takes no file.
func groupMembers(group int) (members []int) {
	for _, pid := range procfs.Numbered("/proc") {
		if itsGroup, err := unix.Getpgid(pid); err == nil && itsGroup == group {
			members = append(members, pid)
		}
	}
	return members
}

// markedOrphans returns the processes of our own group that have the mark and are not
// yet found. It notes those that do not have it in unmarked, to spare a second look.
func markedOrphans(mark string, found map[int]process, unmarked map[int]bool) (orphans []int, work int) {
	for _, pid := range groupMembers(unix.Getpgrp()) {
		if _, isFound := found[pid]; isFound || unmarked[pid] {
			continue
		}
		environment := procfs.Read(procfs.Path(pid, "environ"))
		if bytes.Contains(environment, []byte(mark)) {
			orphans = append(orphans, pid)
		} else if stat, _ := procfs.ReadStat(pid); len(environment) > 0 && stat.Flags&forkedWithoutExec == 0 {
			unmarked[pid] = true // a fork that has yet to exec may still get the mark
		}
	}
	const scanWork = 20
	return orphans, scanWork
}

// visibleScope allows for a /proc that was mounted in another pid namespace, where
// our pids name other processes. There the tree is all that descends from this one.
func visibleScope(scope Scope) Scope {
	switch self := procfs.Self(); {
	case self == os.Getpid():
		return scope
	case scope.Root == os.Getpid():
		return Scope{Root: self}
	default:
		return Scope{Adopter: self}
	}
}
