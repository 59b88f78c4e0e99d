//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/internal/schedule/history"
)

// A day of real Go builds, on this module. Two agents rebuild it with the standard
// library, over and over, until three others have each had their short checks.
const (
	builders   = 2
	checkers   = 3
	checksEach = 6
)

var rebuild = []string{"go", "build", "-a", "-o", os.DevNull, "./cmd/heavy-lock"}

// newCheck returns a short command. Two in three have a -run that no earlier one had.
func newCheck(round int) []string {
	if round%3 == 2 {
		return []string{"go", "vet", "./internal/text"}
	}
	return []string{"go", "test", "-run", fmt.Sprint("TestSizes|Other", rand.Int()), "./internal/settings"}
}

// runGo runs a command under a lock, or bare if l is nil, and returns the time to its result.
func (b bench) runGo(l locker, argv []string) time.Duration {
	cmd := b.command(slices.Concat(l, argv))
	began := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		must(fmt.Errorf("%s: %w\n%s", cmd, err, out))
	}
	return time.Since(began)
}

// buildDay returns the checks' times, by round.
func (b bench) buildDay(l locker) (rounds [checksEach]samples) {
	checking, allChecked := context.WithCancel(context.Background())
	var building, checks sync.WaitGroup
	for range builders {
		building.Add(1)
		go func() {
			defer building.Done()
			for checking.Err() == nil {
				b.runGo(l, rebuild)
			}
		}()
	}
	var mu sync.Mutex
	for range checkers {
		checks.Add(1)
		go func() {
			defer checks.Done()
			for round := range checksEach {
				time.Sleep(time.Second + rand.N(2*time.Second))
				took := b.runGo(l, newCheck(round))
				mu.Lock()
				rounds[round].add(took)
				mu.Unlock()
			}
		}()
	}
	checks.Wait()
	allChecked()
	building.Wait()
	return rounds
}

// forGo returns b with the caller's variables: Go needs its caches and its own settings,
// but no hold of the caller's.
func (b bench) forGo() bench {
	callers := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "HEAVY_") || strings.HasPrefix(v, "CI=") })
	b.env = slices.Concat(callers, b.env, []string{"PATH=" + os.Getenv("PATH"), "XDG_CONFIG_HOME=" + os.Getenv("XDG_CONFIG_HOME")})
	return b.with("HEAVY_LOCK_CONFIG=" + os.DevNull)
}

func (b bench) builds() {
	store := history.Store(b.dir + "/builds")
	b = b.forGo().with("HEAVY_LOCK_HISTORY="+string(store), "HEAVY_LOCK_SLOTS=4", "HEAVY_LOCK_GUARD=1")
	for round := range 3 { // to fill Go's cache
		b.runGo(nil, newCheck(round))
	}
	day := func(l locker) samples {
		rounds := b.buildDay(l)
		return slices.Concat(rounds[:]...)
	}

	flock := day(b.flock)
	first := b.buildDay(b.ours)
	var bare, later samples
	for range 2 {
		later = append(later, day(b.ours)...)
		bare = append(bare, day(nil)...)
	}
	firstDay := slices.Concat(first[:]...)
	b.row("Go builds: a check, on the first day", firstDay.mean(), 0.25*flock.mean(), "ms",
		fmt.Sprintf("flock %.0f; each agent's first check %.0f, the rest %.0f", flock.mean(), first[0].mean(), slices.Concat(first[1:]...).mean()))
	b.row("Go builds: a check, on later days", later.mean(), 1.3*bare.mean(), "ms", fmt.Sprintf("no lock %.0f", bare.mean()))
	entries, err := store.Entries()
	must(err)
	ended := slices.DeleteFunc(slices.Clone(entries), func(e history.Entry) bool { return !e.OutOfMemory })
	b.row("Go builds: commands that the guard ended", float64(len(ended)), 0, "", fmt.Sprint("of ", len(entries)))
}
