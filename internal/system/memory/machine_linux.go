package memory

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"
)

// Total returns the machine's memory, or its cgroup's limit if that is less.
func Total() int64 { return machine("").total() }

// Available returns the memory that can be taken now without swapping, inside
// the cgroup too, or 0 if that is not known.
func Available() int64 { return machine("").available() }

// A machine is the folder that /proc and /sys are in.
type machine string

func (m machine) meminfo(label string) int64 {
	return numberAfter(read(string(m)+"/proc/meminfo"), label) << 10
}

func (m machine) total() int64 {
	total := m.meminfo("MemTotal:")
	for group := range m.limited() {
		total = min(total, group.limit)
	}
	return total
}

// available counts a cgroup's cached files as free, as MemAvailable does.
func (m machine) available() int64 {
	available := m.meminfo("MemAvailable:")
	for group := range m.limited() {
		stat := read(group.folder + "/memory.stat")
		cached := numberAfter(stat, "\n"+group.statPrefix+"active_file ") + numberAfter(stat, "\n"+group.statPrefix+"inactive_file ")
		available = min(available, max(1, group.limit-numberAfter(read(group.folder+group.usageFile), "")+cached))
	}
	return available
}

type cgroup struct {
	folder, limitFile, usageFile, statPrefix string
	limit                                    int64
}

// limited yields this process's cgroup and each above it that has a limit. In a
// container the lower folders may be missing, and the top one be its own.
func (m machine) limited() iter.Seq[cgroup] {
	return func(yield func(cgroup) bool) {
		for _, line := range strings.Split(string(read(string(m)+"/proc/self/cgroup")), "\n") {
			fields := strings.SplitN(line, ":", 3)
			var kind cgroup
			switch {
			case len(fields) < 3:
				continue
			case fields[1] == "":
				kind = cgroup{folder: "/sys/fs/cgroup", limitFile: "/memory.max", usageFile: "/memory.current"}
			case slices.Contains(strings.Split(fields[1], ","), "memory"):
				kind = cgroup{folder: "/sys/fs/cgroup/memory", limitFile: "/memory.limit_in_bytes", usageFile: "/memory.usage_in_bytes", statPrefix: "total_"}
			default:
				continue
			}
			for path, above := filepath.Clean("/"+fields[2]), ""; path != above; path, above = filepath.Dir(path), path {
				group := kind
				group.folder = string(m) + kind.folder + path
				const none = 1 << 60 // version 1 shows no limit as a huge one
				group.limit = numberAfter(read(group.folder+group.limitFile), "")
				if group.limit > 0 && group.limit < none && !yield(group) {
					return
				}
			}
		}
	}
}
