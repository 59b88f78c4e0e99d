//go:build linux

// Command bench measures heavy-lock against flock(1), its last release and the literal peer,
// interleaved in one run, and exits with 1 if a limit is missed.
// docs/performance.md gives the method. Run it from the module's root.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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

// noise is about how far the median could be from the true one: half the width of its
// 95% confidence interval, which lies √n places to either side of it.
func (s samples) noise() float64 {
	sorted := slices.Sorted(slices.Values(s))
	places := int(math.Sqrt(float64(len(s))))
	return (sorted[min(len(s)-1, len(s)/2+places)] - sorted[max(0, len(s)/2-places)]) / 2
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

var (
	idleFor     = flag.Duration("idle", time.Minute, "how long to watch idle waiters")
	lastRelease = flag.String("release", "24ed520", "the commit to compare with")
)

// groups are the parts of the benchmark, which arguments can choose by name.
var groups = []struct {
	name    string
	measure func(bench)
}{
	{"speed", bench.speed},
	{"line", bench.line},
	{"history", bench.history},
	{"sharing", bench.sharing},
	{"crowds", bench.crowds},
	{"tree", bench.tree},
	{"guard", bench.guard},
	{"steps", bench.steps},
	{"matrix", bench.matrix},
	{"day", bench.day},
	{"builds", bench.builds},
}

func main() {
	flag.Parse()
	switch flag.Arg(0) { // this program is also some of the commands that it wraps
	case "work":
		work(flag.Arg(1))
		return
	case "leak":
		leak()
		return
	}
	dir, err := os.MkdirTemp("", "heavy-lock-bench")
	must(err)
	b := newBench(dir)
	for _, group := range groups {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), group.name) {
			group.measure(b)
		}
	}
	must(os.RemoveAll(dir))
	if *b.missed > 0 {
		log.Fatalf("missed %d limits", *b.missed)
	}
}

// A bench is the programs under test, and the setting in which they run.
type bench struct {
	dir               string
	env               []string
	ours, peer, flock locker
	released          locker // the last release
	missed            *int
}

func newBench(dir string) bench {
	const script = `go build -o "$0" ./cmd/heavy-lock ./internal/testkit/literalpeer ./internal/testkit/onlyexec
		mkdir "$0/released" "$0/source"
		git archive "$1" | tar -x -C "$0/source"
		go -C "$0/source" build -o "$0/released" ./cmd/heavy-lock`
	build := exec.Command("sh", "-ec", script, dir, *lastRelease)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	build.Stderr = os.Stderr
	must(build.Run())
	flock, err := exec.LookPath("flock")
	must(err)
	return bench{
		dir: dir,
		// Each run looks for a settings file, and finds none.
		env:      []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "HEAVY_PROCESS_LOCK=" + filepath.Join(dir, "lock"), "XDG_CONFIG_HOME=" + dir + "/none"},
		ours:     locker{filepath.Join(dir, "heavy-lock"), "--"},
		released: locker{filepath.Join(dir, "released", "heavy-lock"), "--"},
		peer:     locker{filepath.Join(dir, "literalpeer"), "--"},
		flock:    locker{flock, filepath.Join(dir, "flock")},
		missed:   new(int),
	}
}

func (b bench) with(env ...string) bench {
	b.env = slices.Concat(b.env, env)
	return b
}

// row prints a figure and its limit.
func (b bench) row(name string, value, limit float64, unit, beside string) {
	verdict := "met"
	if value > limit {
		verdict = "MISSED"
		*b.missed++
	}
	fmt.Printf("%-46s %8.2f %-4s limit %8.2f  %-6s  %s\n", name, value, unit, limit, verdict, beside)
}

// versus prints a median whose limit is a multiple of another.
func (b bench) versus(name string, s samples, factor float64, base samples, baseName string) {
	b.row(name, s.median(), factor*base.median(), "ms", fmt.Sprintf("%.2f x the %.2f ms of %s", s.median()/base.median(), base.median(), baseName))
}

// noSlower prints a median that may be 5% above the last release's, beyond the noise of
// both. It gives the ratio to another program too, which depends on the machine.
func (b bench) noSlower(name string, s, released, other samples, otherName string) {
	noise := s.noise() + released.noise()
	b.row(name, s.median(), 1.05*released.median()+noise, "ms", fmt.Sprintf("last release %.2f, noise %.2f; %.2f x the %.2f ms of %s",
		released.median(), noise, s.median()/other.median(), other.median(), otherName))
}

// interleaved runs each trial about n times, in one random order.
func interleaved(n int, trials ...func() time.Duration) []samples {
	all := make([]samples, len(trials))
	for range n * len(trials) {
		i := rand.N(len(trials))
		all[i].add(trials[i]())
	}
	return all
}
