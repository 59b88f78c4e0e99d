package memory

import (
	"bytes"
	"fmt"
	"iter"
	"math"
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
	quotaFiles  []string // which have the processor time that is allowed, and then its period
	limitFiles  []string
	usageFile   string
	reclaimable []string // the keys in memory.stat of what the kernel can take back
	// kernelFile has the kernel's own memory, where memory.stat does not say how much of that
	// can be taken back. Most of it can: it is the names of files that were looked at.
	kernelFile string
}

var (
	version1 = cgroupVersion{
		quotaFiles:  []string{"cpu.cfs_quota_us", "cpu.cfs_period_us"},
		limitFiles:  []string{"memory.limit_in_bytes"},
		usageFile:   "memory.usage_in_bytes",
		reclaimable: []string{"total_active_file", "total_inactive_file"},
		kernelFile:  "memory.kmem.usage_in_bytes",
	}
	// Past memory.high nothing is killed, but everything in the group crawls.
	version2 = cgroupVersion{
		quotaFiles:  []string{"cpu.max"},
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
	if g.version.kernelFile != "" {
		used -= procfs.NumberAfter(procfs.Read(g.folder+"/"+g.version.kernelFile), "")
	}
	return used
}

// limitedCgroups returns those of this process's cgroups, and of the ones above
// them, that have a limit on memory.
func (m machine) limitedCgroups() (groups []cgroup) {
	const none = 1 << 60 // version 1 shows no limit as a huge one
	for folder, version := range m.cgroups("memory") {
		group := cgroup{version: version, folder: folder, limit: none}
		for _, name := range version.limitFiles {
			if limit := procfs.NumberAfter(procfs.Read(folder+"/"+name), ""); limit > 0 {
				group.limit = min(group.limit, limit)
			}
		}
		if group.limit < none {
			groups = append(groups, group)
		}
	}
	return groups
}

func processorQuota() float64 { return machine("").processorQuota() }

// processorQuota returns the lowest quota of the cgroups around this process, or infinity.
func (m machine) processorQuota() float64 {
	lowest := math.Inf(1)
	for folder, version := range m.cgroups("cpu") {
		var text []byte
		for _, name := range version.quotaFiles {
			text = append(text, procfs.Read(folder+"/"+name)...)
		}
		var quota, period float64
		if _, err := fmt.Sscan(string(text), &quota, &period); err == nil && quota > 0 { // no quota is "max", or -1
			lowest = min(lowest, quota/period)
		}
	}
	return lowest
}

// cgroups yields the folders of this process's cgroups for a controller, each followed by those
// above it. In a container the lower folders may be missing, and the top one be the container's own.
func (m machine) cgroups(controller string) iter.Seq2[string, *cgroupVersion] {
	return func(yield func(string, *cgroupVersion) bool) {
		for _, line := range strings.Split(string(procfs.Read(string(m)+"/proc/self/cgroup")), "\n") {
			fields := strings.SplitN(line, ":", 3) // id, controllers, path
			if len(fields) < 3 {
				continue
			}
			mount := string(m) + "/sys/fs/cgroup"
			version := &version2
			if slices.Contains(strings.Split(fields[1], ","), controller) {
				mount += "/" + controller
				version = &version1
			} else if fields[1] != "" {
				continue
			}
			for path := filepath.Clean("/" + fields[2]); ; path = filepath.Dir(path) {
				if !yield(mount+path, version) {
					return
				}
				if path == "/" {
					break
				}
			}
		}
	}
}
