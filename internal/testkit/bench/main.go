//go:build linux

// Command bench measures heavy-lock against flock(1) and the literal peer,
// interleaved in one run, and exits with 1 if a limit is missed.
// docs/performance.md gives the method. Run it from the module's root.
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"
)

// A locker is the arguments that go before a command to run it under a lock.
type locker []string

// samples are in milliseconds.
type samples []float64

func (s *samples) add(ds ...time.Duration) {
	for _, d := range ds {
		*s = append(*s, float64(d)/float64(time.Millisecond))
	}
}

func (s samples) median() float64 { return slices.Sorted(slices.Values(s))[len(s)/2] }

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	idle := flag.Duration("idle", time.Minute, "how long to watch idle waiters")
	flag.Parse()
	dir, err := os.MkdirTemp("", "heavy-lock-bench")
	must(err)
	met := measure(dir, *idle)
	must(os.RemoveAll(dir))
	if !met {
		os.Exit(1)
	}
}

func measure(dir string, idle time.Duration) (met bool) {
	build := exec.Command("go", "build", "-o", dir, "./cmd/heavy-lock", "./internal/testkit/literalpeer")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	must(build.Run())
	flockPath, err := exec.LookPath("flock")
	must(err)
	ours, peer := locker{filepath.Join(dir, "heavy-lock"), "--"}, locker{filepath.Join(dir, "literalpeer"), "--"}
	flock := locker{flockPath, filepath.Join(dir, "flock")}
	// Loading a locale is part of what flock costs a user, but in date it would
	// only pad both sides of a hand-off.
	b := bench{env: []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "HEAVY_PROCESS_LOCK=" + filepath.Join(dir, "lock")}}
	utf8 := bench{env: append(slices.Clone(b.env), "LC_ALL=C.UTF-8")}

	var free, handOff [3]samples // ours, flock, peer
	var flockInC, behindPeer, among20, among200 samples
	lockers := []locker{ours, flock, peer}
	for range 4000 {
		if i := rand.N(len(lockers) + 1); i < len(lockers) {
			free[i].add(utf8.free(lockers[i]))
		} else {
			flockInC.add(b.free(flock))
		}
	}
	for round := range 100 {
		handOff[0].add(b.handOffs(ours, ours, 1)...)
		handOff[1].add(b.handOffs(flock, flock, 1)...)
		if round%5 == 0 {
			handOff[2].add(b.handOffs(peer, peer, 1)...)
			behindPeer.add(b.handOffs(peer, ours, 1)...)
		}
	}
	for range 5 {
		among200.add(b.handOffs(ours, ours, 200)...)
		for range 3 {
			among20.add(b.handOffs(ours, ours, 20)...)
		}
	}
	cpuAlone, residentAlone := b.idle(ours, 1, idle)
	cpuAmong, residentAmong := b.idle(ours, 200, idle)

	met = true
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MEDIAN\tHEAVY-LOCK\tLIMIT\tMET\tBESIDE")
	row := func(name string, value, limit float64, unit, beside string) {
		met = met && value <= limit
		fmt.Fprintf(table, "%s\t%.2f %s\t%.2f %s\t%t\t%s\n", name, value, unit, limit, unit, value <= limit, beside)
	}
	versus := func(name string, s [3]samples, factor float64) {
		row(name, s[0].median(), factor*s[1].median(), "ms",
			fmt.Sprintf("%.2f x flock's %.2f ms; peer %.0f ms", s[0].median()/s[1].median(), s[1].median(), s[2].median()))
	}
	versus("free lock", free, 2.2)
	fmt.Fprintf(table, "\t\t\t\t%.2f x flock's %.2f ms in the C locale\n", free[0].median()/flockInC.median(), flockInC.median())
	versus("hand-off", handOff, 1.5)
	row("hand-off behind the peer", behindPeer.median(), 100, "ms", "")
	row("hand-off, 200 waiters", among200.median(), 1.5*among20.median(), "ms",
		fmt.Sprintf("%.2f x the %.2f ms with 20", among200.median()/among20.median(), among20.median()))
	row("CPU a minute, alone", cpuAlone.median(), 60, "ms", "")
	row("CPU a minute, among 200", cpuAmong.median(), 60, "ms", fmt.Sprintf("most %.2f ms", slices.Max(cpuAmong)))
	row("resident, alone", residentAlone.median(), 8, "MiB", "")
	row("resident, among 200", residentAmong.median(), 8, "MiB", fmt.Sprintf("most %.2f MiB", slices.Max(residentAmong)))
	must(table.Flush())
	return met
}
