package memory

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheTightestCgroupBinds(t *testing.T) {
	const meminfo = "MemTotal:       1000 kB\nMemFree: 1 kB\nMemAvailable:    800 kB\n"
	for name, c := range map[string]struct {
		files            map[string]string
		total, available int64
	}{
		"no limit": {map[string]string{"proc/self/cgroup": "0::/a\n", "sys/fs/cgroup/a/memory.max": "max\n"}, 1000 << 10, 800 << 10},
		"version 2, from an ancestor": {map[string]string{
			"proc/self/cgroup":             "0::/a/b\n",
			"sys/fs/cgroup/a/b/memory.max": "9000\n", "sys/fs/cgroup/a/b/memory.current": "100\n",
			"sys/fs/cgroup/a/memory.max": "5000\n", "sys/fs/cgroup/a/memory.current": "4000\n",
			"sys/fs/cgroup/a/memory.stat": "anon 3700\ninactive_file 200\nactive_file 100\n",
		}, 5000, 1300},
		"version 2, with memory.high and slab that can be reclaimed": {map[string]string{
			"proc/self/cgroup":           "0::/a\n",
			"sys/fs/cgroup/a/memory.max": "max\n", "sys/fs/cgroup/a/memory.high": "5000\n", "sys/fs/cgroup/a/memory.current": "4000\n",
			"sys/fs/cgroup/a/memory.stat": "anon 3000\nslab_reclaimable 700\nslab_unreclaimable 300\n",
		}, 5000, 1700},
		"version 1, full, in a container": {map[string]string{
			"proc/self/cgroup":                           "4:cpu:/\n3:memory:/docker/x\n0::/\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "5000\n", "sys/fs/cgroup/memory/memory.usage_in_bytes": "5100\n",
			"sys/fs/cgroup/memory/memory.stat": "cache 0\nactive_file 900\ntotal_active_file 50\n",
		}, 5000, 1},
		"version 1, after a walk through many files": {map[string]string{
			"proc/self/cgroup":                           "3:memory:/\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "5000\n", "sys/fs/cgroup/memory/memory.usage_in_bytes": "4000\n",
			"sys/fs/cgroup/memory/memory.kmem.usage_in_bytes": "3000\n",
		}, 5000, 4000},
	} {
		c.files["proc/meminfo"] = meminfo
		m := newMachine(t, c.files)
		require.Equal(t, []int64{c.total, c.available}, []int64{m.total(), m.figures().Available}, name)
	}
	require.Greater(t, Total(), Now().Available)
	require.Positive(t, Now().Available)
}

func newMachine(t *testing.T, files map[string]string) machine {
	root := t.TempDir()
	for path, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(root, path), []byte(content), 0o644))
	}
	return machine(root)
}

func TestSwapAndTheCacheOfZFS(t *testing.T) {
	files := map[string]string{"proc/meminfo": "MemAvailable: 10 kB\nSwapTotal: 900 kB\nSwapFree: 500 kB\n"}
	require.Equal(t, Figures{Available: 10 << 10, FreeSwap: 500 << 10}, newMachine(t, files).figures())

	files["proc/spl/kstat/zfs/arcstats"] = "name  type data\nc_min  4    1024\nsize   4    4096\nmru_size  4  99999\n"
	require.Equal(t, Figures{Available: 13 << 10, FreeSwap: 500 << 10}, newMachine(t, files).figures())

	files["proc/self/cgroup"] = "0::/\n"
	files["sys/fs/cgroup/memory.max"] = "5000\n"
	require.Equal(t, Figures{Available: 5000}, newMachine(t, files).figures(), "swap does not lift a cgroup's limit")
}

func TestTheLowestQuotaOfProcessorsBinds(t *testing.T) {
	for want, files := range map[float64]map[string]string{
		math.Inf(1): {"proc/self/cgroup": "0::/a\n", "sys/fs/cgroup/a/cpu.max": "max 100000\n"},
		1.5:         {"proc/self/cgroup": "0::/a/b\n", "sys/fs/cgroup/a/cpu.max": "150000 100000\n", "sys/fs/cgroup/a/b/cpu.max": "400000 100000\n"},
		3: {
			"proc/self/cgroup":                     "4:cpu,cpuacct:/a\n",
			"sys/fs/cgroup/cpu/a/cpu.cfs_quota_us": "-1\n", "sys/fs/cgroup/cpu/a/cpu.cfs_period_us": "100000\n",
			"sys/fs/cgroup/cpu/cpu.cfs_quota_us": "300000\n", "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
		},
	} {
		require.Equal(t, want, newMachine(t, files).processorQuota())
	}
}
