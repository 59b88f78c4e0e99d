package memory

import (
	"bytes"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/heavylock/heavy-lock/internal/system/procfs"
)

// Total returns the machine's memory, or its cgroup's limit if that is less.
func Total() int64 { return machine("").total() }

// Now returns the figures of the machine, and of this process's cgroup if that has a limit.
func Now() Figures { return machine("").figures() }

// A machine is the folder that /proc and /sys are in, which is "" outside a test.
type machine string

func (m machine) total() int64 {
	total := procfs.NumberAfter(procfs.Read(string(m)+"/proc/meminfo"), "MemTotal:") << 10
	for _, group := range m.limitedCgroups() {
		total = min(total, group.limit)
	}
	return total
}

func (m machine) figures() Figures {
	meminfo := procfs.Read(string(m) + "/proc/meminfo")
	if !bytes.Contains(meminfo, []byte("MemAvailable:")) {
		return Figures{}
	}
	available := max(1, procfs.NumberAfter(meminfo, "MemAvailable:")<<10+m.spareZFSCache())
	withSwap := available + procfs.NumberAfter(meminfo, "SwapFree:")<<10
	for _, group := range m.limitedCgroups() { // whether a group may swap is not asked
		left := max(1, group.limit-group.used())
		available = min(available, left)
		withSwap = min(withSwap, left)
	}
	return Figures{Available: available, FreeSwap: withSwap - available}
}

// spareZFSCache returns what ZFS gives back when memory is wanted. MemAvailable leaves it out.
func (m machine) spareZFSCache() int64 {
	figures := map[string]int64{}
	for _, line := range strings.Split(string(procfs.Read(string(m)+"/proc/spl/kstat/zfs/arcstats")), "\n") {
		if fields := strings.Fields(line); len(fields) == 3 { // name, type, value
			figures[fields[0]], _ = strconv.ParseInt(fields[2], 10, 64)
		}
	}
	return max(0, figures["size"]-figures["c_min"])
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
