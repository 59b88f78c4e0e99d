//go:build linux && real

package e2e

import (
	"flag"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// The tests whose names begin with TestReal need Node, Python, CMake and packages from
// npm, so plain go test leaves them out: run mage real.

var runs = flag.Int("runs", 50, "how often each real build runs at each size")

func TestRealBuildsAreEndedOnlyIfTheyDoNotFit(t *testing.T) {
	const budgetMiB = 200
	for name, argv := range map[string][]string{
		"Node":    {"node", "build.js"},
		"Python":  {"python3", "build.py"},
		"go test": {"go", "test", "-count=1", "-vet=off", "."},
	} {
		for percent, code := range map[int]int{85: 0, 130: 137} {
			t.Run(fmt.Sprint(name, " at ", percent), func(t *testing.T) {
				s := parallel(t, argv[0])
				s.copySource("testdata/builds", ".")
				s.Write("go.mod", "module example.com/build\n\ngo 1.23.0\n")
				s.Start(locktest.With(s.Command(argv[0], argv[1:]...), "PEAK_MIB=1")).Exits(0) // to fill Go's cache
				peak := budgetMiB * percent / 100
				for range *runs {
					cmd := locktest.With(s.wrapped(argv...), "HEAVY_LOCK_GUARD=1", fmt.Sprintf("HEAVY_LOCK_BUDGET=%dM", budgetMiB), fmt.Sprint("PEAK_MIB=", peak))
					s.Start(cmd).Exits(code)
				}
				for _, e := range s.entries() {
					require.Equal(t, code != 0, e.OutOfMemory)
					require.Greater(t, *e.PeakBytes>>20, int64(budgetMiB*80/100), "it took its memory")
				}
			})
		}
	}
}
