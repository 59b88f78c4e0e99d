//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heavylock/heavy-lock/internal/system/proctree"
)

const (
	agents, jobsEach = 5, 12
	budgetMiB        = 700
)

// A kind is a command of the working day.
type kind struct {
	name  string
	mib   int
	takes time.Duration
}

var (
	small    = kind{"small", 20, 150 * time.Millisecond}
	middling = kind{"middling", 120, 700 * time.Millisecond}
	large    = kind{"large", 400, 2 * time.Second}
	// mix is what each agent runs, in an order of its own.
	mix = slices.Concat(slices.Repeat([]kind{small}, 7), slices.Repeat([]kind{middling}, 4), []kind{large})
)

// work is such a command. It prints when it began, and really takes its memory.
func work(name string) {
	began := time.Now()
	fmt.Println(began.UnixNano())
	k := mix[slices.IndexFunc(mix, func(k kind) bool { return k.name == name })]
	_, err := unix.Mmap(-1, 0, k.mib<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE|unix.MAP_POPULATE)
	must(err)
	time.Sleep(k.takes - time.Since(began))
}

// do runs a command under a lock, and returns how long it waited.
func (b bench) do(l locker, k kind) time.Duration {
	self, err := os.Executable()
	must(err)
	asked := time.Now()
	out, err := b.command(l, self, "work", k.name).Output()
	must(err)
	began, err := strconv.ParseInt(strings.TrimSpace(string(out)), 10, 64)
	must(err)
	return time.Unix(0, began).Sub(asked)
}

// An outcome is some days under one kind of lock.
type outcome struct {
	waits   map[kind]samples
	seconds float64
	peakMiB float64
}

// play adds a day in which each agent thinks for up to a second between commands.
func (b bench) play(l locker, seed uint64, o *outcome) {
	var mu sync.Mutex
	var working atomic.Int32
	began := time.Now()
	for agent := range uint64(agents) {
		working.Add(1)
		go func() {
			defer working.Add(-1)
			random := rand.New(rand.NewPCG(seed, agent))
			for _, i := range random.Perm(jobsEach) {
				time.Sleep(time.Duration(random.Int64N(int64(time.Second))))
				waited := b.do(l, mix[i])
				mu.Lock()
				waits := o.waits[mix[i]]
				waits.add(waited)
				o.waits[mix[i]] = waits
				mu.Unlock()
			}
		}()
	}
	tree := proctree.New(proctree.Scope{Root: os.Getpid()})
	var meter proctree.Meter
	for working.Load() > 0 {
		o.peakMiB = max(o.peakMiB, float64(meter.Sample(tree).Bytes>>20))
		time.Sleep(20 * time.Millisecond)
	}
	o.seconds += time.Since(began).Seconds()
}

func (s samples) mean() (sum float64) {
	for _, ms := range s {
		sum += ms
	}
	return sum / float64(len(s))
}

func (b bench) day() {
	const days = 3
	debug.FreeOSMemory() // this process is part of the tree that it measures
	b = b.remembering(0, 0)
	for _, k := range []kind{small, middling, large} {
		b.do(b.ours, k)
	}
	var flock, blind, shared outcome
	for _, o := range []*outcome{&flock, &blind, &shared} {
		o.waits = map[kind]samples{}
	}
	for seed := range uint64(days) {
		b.play(b.flock, seed, &flock)
		b.with("HEAVY_LOCK_SLOTS=4", "HEAVY_LOCK_BUDGET=1T", "HEAVY_LOCK_HISTORY=off").play(locker{b.ours[0], "--memory=1M", "--"}, seed, &blind)
		b.with("HEAVY_LOCK_SLOTS=4", fmt.Sprintf("HEAVY_LOCK_BUDGET=%dM", budgetMiB)).play(b.ours, seed, &shared)
	}
	row := func(name, unit string, figure func(outcome) float64, limit func(ofFlock float64) float64) {
		b.row("a day: "+name, figure(shared), limit(figure(flock)), unit, fmt.Sprintf("flock %.1f, blind slots %.1f", figure(flock), figure(blind)))
	}
	times := func(factor float64) func(float64) float64 {
		return func(ofFlock float64) float64 { return factor * ofFlock }
	}
	row("a small command's mean wait", "ms", func(o outcome) float64 { return o.waits[small].mean() }, times(0.25))
	row("a large command's mean wait", "ms", func(o outcome) float64 { return o.waits[large].mean() }, times(1.3))
	row("a large command's longest wait", "ms", func(o outcome) float64 { return slices.Max(o.waits[large]) }, times(1.3))
	row("its length", "s", func(o outcome) float64 { return o.seconds / days }, times(0.8))
	row("peak memory", "MiB", func(o outcome) float64 { return o.peakMiB }, func(float64) float64 { return budgetMiB })
}
