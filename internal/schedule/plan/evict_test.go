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
	on := func(machine Machine) Memory { return Memory{Budget: 900, Machine: machine} }
	roomy := Memory{Budget: 100, Machine: Machine{Total: 1000, Available: 500}}
	full := on(Machine{Total: 1000, Available: 99})
	one := []Load{guarded(300, 400, 0)}
	for name, c := range map[string]struct {
		loads  []Load
		memory Memory
		victim int
		why    Shortage
	}{
		"over its need, within the budget":        {[]Load{guarded(100, 10, 0)}, roomy, 0, NoShortage},
		"the furthest over, not the largest":      {[]Load{guarded(70, 65, 0), guarded(40, 10, 1)}, roomy, 1, BudgetShort},
		"not for what an unguarded one did":       {[]Load{{Use: 100, Need: 10}, guarded(20, 10, 1)}, roomy, 0, NoShortage},
		"one that is alone":                       {[]Load{{Use: 101, Need: 500, Unplanned: true, Guarded: true}}, roomy, 0, BudgetShort},
		"a given need raises the budget":          {[]Load{{Use: 150, Need: 200, NeedGiven: true, Guarded: true}}, roomy, 0, NoShortage},
		"a learned need does not":                 {[]Load{guarded(150, 200, 0)}, roomy, 0, BudgetShort},
		"one at a time":                           {[]Load{{Ending: true}, guarded(200, 10, 0)}, roomy, 0, NoShortage},
		"for the machine, one that is over":       {[]Load{guarded(60, 50, 0), guarded(300, 400, 1)}, full, 0, MachineShort},
		"or else the youngest that matters":       {[]Load{guarded(300, 400, 0), guarded(50, 50, 1), guarded(49, 1, 2)}, full, 1, MachineShort},
		"a tenth of a machine, up to 1 GiB":       {[]Load{guarded(8<<30, 1, 0)}, Memory{Budget: 1 << 40, Machine: Machine{Total: 64 << 30, Available: 1 << 30}}, 0, NoShortage},
		"not if an unguarded one is further over": {[]Load{{Use: 60, Need: 10}, guarded(45, 35, 1)}, roomy, 0, NoShortage},
		"not while the machine can swap":          {one, on(Machine{Total: 1000, Available: 1, FreeSwap: 99}), 0, NoShortage},
		"when the swap is full too":               {one, on(Machine{Total: 1000, Available: 1, FreeSwap: 98}), 0, MachineShort},
		"not for a moment's pressure on a Mac":    {one, on(Machine{Total: 1000, Pressure: Critical, CriticalFor: time.Second}), 0, NoShortage},
		"after two critical seconds":              {one, on(Machine{Total: 1000, Pressure: Critical, CriticalFor: 2 * time.Second}), 0, MachineShort},
		"not on a machine that says nothing":      {one, on(Machine{Total: 1000}), 0, NoShortage},
	} {
		victim, why := Evict(c.loads, c.memory)
		require.Equal(t, []int{c.victim, int(c.why)}, []int{victim, int(why)}, name)
	}
}

func TestWhichPartsOfAHoldGo(t *testing.T) {
	require.Equal(t, []int{1}, Cover([]int64{1, 50, 49}, 100))
	require.Equal(t, []int{2, 1}, Cover([]int64{10, 25, 30, 20}, 100))
	require.Empty(t, Cover([]int64{20, 29}, 100), "the rest is the Go program's own")
	require.Empty(t, Cover([]int64{0}, 0))
}

// randomLoads returns one load that is alone, or the members of a shared hold.
func randomLoads(random *rand.Rand) []Load {
	loads := make([]Load, random.IntN(6))
	for i := range loads {
		loads[i] = Load{
			Use:       random.Int64N(300),
			Need:      1 + random.Int64N(400),
			NeedGiven: random.IntN(4) == 0,
			Unplanned: len(loads) == 1 && random.IntN(3) > 0,
			Guarded:   random.IntN(4) > 0,
			Began:     noon.Add(time.Duration(random.IntN(5)) * time.Second),
		}
	}
	return loads
}

func TestPropertiesOfEviction(t *testing.T) {
	met := map[string]int{}
	for seed := range uint64(50_000) {
		random := rand.New(rand.NewPCG(seed, 0))
		machine := Machine{Total: 1000, Available: 1 + random.Int64N(200), FreeSwap: random.Int64N(50)}
		memory := Memory{Budget: 100 + random.Int64N(500), Machine: machine}
		loads := randomLoads(random)
		var use int64
		limit := memory.Budget
		for _, load := range loads {
			use += load.Use
			if load.NeedGiven {
				limit = max(limit, load.Need)
			}
		}
		over := func(l Load) int64 { return l.Use - min(l.Need, limit) }
		machineShort := machine.Available+machine.FreeSwap < 100
		require.Equal(t, use > limit || machineShort, memory.Room(loads) < 0, "seed %d", seed)

		victim, why := Evict(loads, memory)
		if len(loads) == 1 && loads[0].Unplanned && loads[0].Guarded && use > memory.Budget {
			met["alone and over the budget"]++
			require.Equal(t, use > limit, why == BudgetShort, "seed %d: only a given need spares it", seed)
		}
		if use > memory.Budget && use <= limit {
			met["spared by a given need"]++
		}
		switch why {
		case NoShortage:
			met["none"]++
			continue
		case BudgetShort:
			met["budget"]++
			require.Greater(t, use, limit, "seed %d", seed)
			require.Positive(t, over(loads[victim]), "seed %d: within its need", seed)
			require.False(t, slices.ContainsFunc(loads, func(l Load) bool { return over(l) > over(loads[victim]) }), "seed %d: another is further over", seed)
		case MachineShort:
			met["machine"]++
			require.True(t, machineShort, "seed %d", seed)
			require.GreaterOrEqual(t, loads[victim].Use, int64(50), "seed %d: ending it would not help", seed)
			anotherIsOver := slices.ContainsFunc(loads, func(l Load) bool { return l.Guarded && l.Use > l.Need && l.Use >= 50 })
			require.False(t, loads[victim].Use <= loads[victim].Need && anotherIsOver, "seed %d", seed)
		}
		require.True(t, loads[victim].Guarded, "seed %d", seed)
		loads[victim].Ending = true
		_, second := Evict(loads, memory)
		require.Equal(t, NoShortage, second, "seed %d: a second is named", seed)
	}
	require.Len(t, met, 5)
	for name, times := range met {
		require.Greater(t, times, 200, name)
	}
}

func TestARunThatGaveWayCountsForTheMachineAndNotForTheBudget(t *testing.T) {
	loads := []Load{
		{Use: 120, Need: 200, NeedGiven: true, Guarded: true},
		{Use: 600, Need: 590, Guarded: true, OutsideBudget: true},
		{Use: 250, Need: 10, Guarded: true, OutsideBudget: true},
	}
	_, why := Evict(loads, Memory{Budget: 200, Machine: Machine{Total: 1000, Available: 500}})
	require.Equal(t, NoShortage, why)
	victim, why := Evict(loads, Memory{Budget: 200, Machine: Machine{Total: 1000, Available: 1}})
	require.Equal(t, MachineShort, why)
	require.Equal(t, 2, victim, "it has grown the most")
}
