package plan

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestWhoIsEvicted(t *testing.T) {
	guarded := func(use, need int64, minute time.Duration) Load {
		return Load{Use: use, Need: need, Guarded: true, Began: noon.Add(minute * time.Minute)}
	}
	roomy := Memory{Budget: 100, Total: 1000, Available: 500}
	full := Memory{Budget: 900, Total: 1000, Available: 99}
	for name, c := range map[string]struct {
		loads  []Load
		memory Memory
		victim int
		why    Shortage
	}{
		"over its need, within the budget":   {[]Load{guarded(100, 10, 0)}, roomy, 0, NoShortage},
		"the furthest over, not the largest": {[]Load{guarded(70, 65, 0), guarded(40, 10, 1)}, roomy, 1, BudgetShort},
		"not for what an unguarded one did":  {[]Load{{Use: 100, Need: 10}, guarded(20, 10, 1)}, roomy, 0, NoShortage},
		"one that is alone":                  {[]Load{{Use: 101, Need: 500, Alone: true, Guarded: true}}, roomy, 0, BudgetShort},
		"a given need raises the budget":     {[]Load{{Use: 150, Need: 200, NeedGiven: true, Guarded: true}}, roomy, 0, NoShortage},
		"a learned need does not":            {[]Load{guarded(150, 200, 0)}, roomy, 0, BudgetShort},
		"one at a time":                      {[]Load{{Ending: true}, guarded(200, 10, 0)}, roomy, 0, NoShortage},
		"for the machine, one that is over":  {[]Load{guarded(60, 50, 0), guarded(300, 400, 1)}, full, 0, MachineShort},
		"or else the youngest that matters":  {[]Load{guarded(300, 400, 0), guarded(50, 50, 1), guarded(49, 1, 2)}, full, 1, MachineShort},
		"a tenth of a machine, up to 1 GiB":  {[]Load{guarded(8<<30, 1, 0)}, Memory{Budget: 1 << 40, Total: 64 << 30, Available: 1 << 30}, 0, NoShortage},
	} {
		victim, why := Evict(c.loads, c.memory)
		require.Equal(t, []int{c.victim, int(c.why)}, []int{victim, int(why)}, name)
	}
}

func TestPropertiesOfEviction(t *testing.T) {
	named := map[Shortage]int{}
	for seed := range uint64(20_000) {
		random := rand.New(rand.NewPCG(seed, 0))
		memory := Memory{Budget: 200 + random.Int64N(800), Total: 1000, Available: random.Int64N(300)}
		loads := make([]Load, random.IntN(6))
		var use int64
		for i := range loads {
			loads[i] = Load{
				Use: random.Int64N(300), Need: 1 + random.Int64N(200), Guarded: random.IntN(4) > 0,
				Began: noon.Add(time.Duration(random.IntN(5)) * time.Second),
			}
			use += loads[i].Use
		}
		victim, why := Evict(loads, memory)
		named[why]++
		short := use > memory.Budget || memory.Available > 0 && memory.Available < 100
		require.Equal(t, short, memory.Room(loads) < 0, "seed %d", seed)
		if why == NoShortage {
			continue
		}
		require.True(t, short, "seed %d: memory is not short", seed)
		require.True(t, loads[victim].Guarded, "seed %d", seed)
		if loads[victim].Use <= loads[victim].Need {
			require.Equal(t, MachineShort, why, "seed %d: within its need", seed)
			require.False(t, slices.ContainsFunc(loads, func(l Load) bool { return l.Guarded && l.Use > l.Need && l.Use >= 50 }), "seed %d", seed)
		}
		loads[victim].Ending = true
		_, second := Evict(loads, memory)
		require.Equal(t, NoShortage, second, "seed %d: a second is named", seed)
	}
	require.Greater(t, min(named[NoShortage], named[BudgetShort], named[MachineShort]), 1000, "each case was met")
}
