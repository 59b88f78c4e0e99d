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

// A day of real Go builds, on this module. Two agents each rebuild it with the standard
// library, while three others run short checks until the rebuilds have ended.
const (
	builders = 2
	checkers = 3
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

// A buildDay is what one such day took.
type buildDay struct {
	checks   samples
	rebuilds time.Duration // until the last had ended
}

func (b bench) playBuildDay(l locker) (day buildDay) {
	rebuilding, allRebuilt := context.WithCancel(context.Background())
	var builds, checks sync.WaitGroup
	began := time.Now()
	for range builders {
		builds.Add(1)
		go func() {
			defer builds.Done()
			b.runGo(l, rebuild)
		}()
	}
	var mu sync.Mutex
	for range checkers {
		checks.Add(1)
		go func() {
			defer checks.Done()
			for round := 0; rebuilding.Err() == nil; round++ {
				time.Sleep(time.Second + rand.N(2*time.Second))
				took := b.runGo(l, newCheck(round))
				mu.Lock()
				day.checks.add(took)
				mu.Unlock()
			}
		}()
	}
	builds.Wait()
	day.rebuilds = time.Since(began)
	allRebuilt()
	checks.Wait()
	return day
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

	flock := b.playBuildDay(b.flock)
	first := b.playBuildDay(b.ours)
	b.row("Go builds: a check, on the first day", first.checks.mean(), 0.25*flock.checks.mean(), "ms", fmt.Sprintf("flock %.0f", flock.checks.mean()))

	var checks, rebuilds, bareChecks, bareRebuilds samples
	for range 3 {
		day := b.playBuildDay(b.ours)
		checks = append(checks, day.checks...)
		rebuilds.add(day.rebuilds)
		day = b.playBuildDay(nil)
		bareChecks = append(bareChecks, day.checks...)
		bareRebuilds.add(day.rebuilds)
	}
	b.row("Go builds: a check, on later days", checks.mean(), 0.9*bareChecks.mean(), "ms", fmt.Sprintf("no lock %.0f", bareChecks.mean()))
	b.row("Go builds: the rebuilds, on later days", rebuilds.mean()/1000, 1.1*bareRebuilds.mean()/1000, "s", fmt.Sprintf("no lock %.1f", bareRebuilds.mean()/1000))
	entries, err := store.Entries()
	must(err)
	ended := slices.DeleteFunc(slices.Clone(entries), func(e history.Entry) bool { return !e.OutOfMemory })
	b.row("Go builds: commands that the guard ended", float64(len(ended)), 0, "", fmt.Sprint("of ", len(entries)))
}
