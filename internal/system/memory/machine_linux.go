package memory

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heavylock/heavy-lock/internal/system/procfs"
)

// Total returns the machine's memory, or its cgroup's limit if that is less.
func Total() int64 { return machine("").total() }

// Available returns the memory that can be taken now without swapping, inside
// the cgroup too, or 0 if that is not known.
func Available() int64 { return machine("").available() }

// A machine is the folder that /proc and /sys are in, which is "" outside a test.
type machine string

func (m machine) total() int64 {
	total := procfs.NumberAfter(procfs.Read(string(m)+"/proc/meminfo"), "MemTotal:") << 10
	for _, group := range m.limitedCgroups() {
		total = min(total, group.limit)
	}
	return total
}

func (m machine) available() int64 {
	meminfo := procfs.Read(string(m) + "/proc/meminfo")
	if !bytes.Contains(meminfo, []byte("MemAvailable:")) {
		return 0
	}
	// Each figure is at least 1, since 0 would mean that it is not known.
	available := max(1, procfs.NumberAfter(meminfo, "MemAvailable:")<<10)
	for _, group := range m.limitedCgroups() {
		available = min(available, max(1, group.limit-group.used()))
	}
	return available
}

// A cgroupVersion names the files of one version of cgroups.
type cgroupVersion struct {
	mount       string
	limitFiles  []string
	usageFile   string
	reclaimable []string // the keys in memory.stat of what the kernel can take back
}

var (
	version1 = cgroupVersion{
		mount:       "/sys/fs/cgroup/memory",
		limitFiles:  []string{"memory.limit_in_bytes"},
		usageFile:   "memory.usage_in_bytes",
		reclaimable: []string{"total_active_file", "total_inactive_file"},
	}
	// Past memory.high nothing is killed, but everything in the group crawls.
	version2 = cgroupVersion{
		mount:       "/sys/fs/cgroup",
		limitFiles:  []string{"memory.max", "memory.high"},
		usageFile:   "memory.current",
		reclaimable: []string{"active_file", "inactive_file", "slab_reclaimable"},
	}
)

// A cgroup is one that has a limit.
type cgroup struct {
	version *cgroupVersion
	folder  string
	limit   int64
}

// used leaves out what the kernel can take back, as MemAvailable does.
func (g cgroup) used() int64 {
	used := procfs.NumberAfter(procfs.Read(g.folder+"/"+g.version.usageFile), "")
	stat := procfs.Read(g.folder + "/memory.stat")
	for _, key := range g.version.reclaimable {
		used -= procfs.NumberAfter(stat, "\n"+key+" ")
	}
	return used
}

// limitedCgroups returns those of this process's cgroups, and of the ones above
// them, that have a limit.
func (m machine) limitedCgroups() (groups []cgroup) {
	for _, line := range strings.Split(string(procfs.Read(string(m)+"/proc/self/cgroup")), "\n") {
		fields := strings.SplitN(line, ":", 3) // id, controllers, path
		switch {
		case len(fields) < 3:
		case fields[1] == "":
			groups = append(groups, m.limitsFrom(&version2, fields[2])...)
		case slices.Contains(strings.Split(fields[1], ","), "memory"):
			groups = append(groups, m.limitsFrom(&version1, fields[2])...)
		}
	}
	return groups
}

// limitsFrom goes from a cgroup's path up to the root. In a container the lower
// folders may be missing, and the top one be the container's own.
func (m machine) limitsFrom(version *cgroupVersion, path string) (groups []cgroup) {
	const none = 1 << 60 // version 1 shows no limit as a huge one
	path = filepath.Clean("/" + path)
	for {
		group := cgroup{version: version, folder: string(m) + version.mount + path, limit: none}
		for _, name := range version.limitFiles {
			if limit := procfs.NumberAfter(procfs.Read(group.folder+"/"+name), ""); limit > 0 {
				group.limit = min(group.limit, limit)
			}
		}
		if group.limit < none {
			groups = append(groups, group)
		}
		if path == "/" {
			return groups
		}
		path = filepath.Dir(path)
	}
}
