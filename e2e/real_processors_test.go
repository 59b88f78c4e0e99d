//go:build linux && real

package e2e

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// vitestFile has tests that take one and a half processor-seconds, against vitest's limit of five.
const vitestFile = `import { test } from "vitest"
for (const name of ["one", "two"]) test(name, async () => {
  const began = process.cpuUsage()
  while (process.cpuUsage(began).user < 1.5e6) {
    for (let i = 0; i < 1e7; i++) Math.sqrt(i)
    await new Promise(setImmediate)
  }
})
`

// It does not run beside other tests, since it needs the machine's processors to itself.
func TestRealVitestSuitesDoNotTimeOutWithFourSlots(t *testing.T) {
	locktest.Need(t, "heavy-lock", "npm", "node")
	s := sandbox{locktest.New(t)}
	s.Run("npm", "install", "--no-audit", "--no-fund", "--prefix", s.Dir, "vitest@3.2.4", "vite@6.3.5")
	suites := []string{"a", "b", "c", "d"}
	for _, suite := range suites {
		for file := range runtime.NumCPU() {
			s.Write(fmt.Sprintf("%s/%d.test.mjs", suite, file), vitestFile)
		}
	}
	start := func(suite string) *locktest.Process {
		cmd := s.wrapped(s.In("node_modules/.bin/vitest"), "run", "--dir", suite, fmt.Sprint("--maxWorkers=", runtime.NumCPU()))
		return s.Start(locktest.With(cmd, "HEAVY_LOCK_SLOTS=4", "HEAVY_LOCK_BUDGET=1T"))
	}
	for _, suite := range suites {
		start(suite).Exits(0)
	}

	var all []*locktest.Process
	for _, suite := range suites {
		all = append(all, start(suite))
	}
	for _, p := range all {
		require.Contains(t, p.Exits(0).Stdout.String(), fmt.Sprint(2*runtime.NumCPU(), " passed"))
	}
}
