//go:build linux

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func (b bench) command(l locker, args ...string) *exec.Cmd {
	cmd := exec.Command(l[0], slices.Concat(l[1:], args)...)
	cmd.Env = b.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// timed times a command from its start to its exit.
func (b bench) timed(l locker, args ...string) func() time.Duration {
	return func() time.Duration {
		cmd := b.command(l, args...)
		began := time.Now()
		must(cmd.Run())
		return time.Since(began)
	}
}

// free times one run on a free lock.
func (b bench) free(l locker) func() time.Duration { return b.timed(l, "true") }

// What the runs of a queue are known by.
const (
	holderScript  = "echo; read _; exec " + stampCommand
	holderCommand = "sh -c " + holderScript
	stampCommand  = "date +%s%N"
)

// A queue is a holder and its waiters. Each prints the time as its last act.
type queue struct {
	runs    []*exec.Cmd // the holder first
	release io.Closer
	stamps  *os.File
}

func (b bench) queue(holder, waiter locker, n int) queue {
	stamps, out, err := os.Pipe()
	must(err)
	defer out.Close()
	first := b.command(holder, "sh", "-c", holderScript)
	first.Stdout = out
	release, err := first.StdinPipe()
	must(err)
	must(first.Start())
	_, err = stamps.Read(make([]byte, 1))
	must(err)
	q := queue{[]*exec.Cmd{first}, release, stamps}
	for range n {
		cmd := b.command(waiter, strings.Fields(stampCommand)...)
		cmd.Stdout = out
		must(cmd.Start())
		q.runs = append(q.runs, cmd)
	}
	// flock gives no sign that it is waiting. The random part keeps the release
	// from falling at one point of a poll.
	time.Sleep(50*time.Millisecond + time.Duration(n)*5*time.Millisecond + rand.N(50*time.Millisecond))
	return q
}

// drain releases the holder, and returns the gaps between the runs' stamps.
func (q queue) drain() (gaps []time.Duration) {
	must(q.release.Close())
	for _, cmd := range q.runs {
		must(cmd.Wait())
	}
	defer q.stamps.Close()
	var last int64
	for lines := bufio.NewScanner(q.stamps); lines.Scan(); {
		stamp, err := strconv.ParseInt(lines.Text(), 10, 64)
		must(err)
		if last != 0 {
			gaps = append(gaps, time.Duration(stamp-last))
		}
		last = stamp
	}
	return gaps
}

func (b bench) handOff(holder, waiter locker) func() time.Duration {
	return func() time.Duration { return b.queue(holder, waiter, 1).drain()[0] }
}

// afterKill times from a KILL to the holder's group until the next command runs.
func (b bench) afterKill(l locker) func() time.Duration {
	return func() time.Duration {
		q := b.queue(l, l, 1)
		defer q.stamps.Close()
		killed := time.Now()
		must(syscall.Kill(-q.runs[0].Process.Pid, syscall.SIGKILL))
		var stamp int64
		_, err := fmt.Fscan(q.stamps, &stamp)
		must(errors.Join(err, q.runs[1].Wait()))
		_ = q.runs[0].Wait()
		return time.Unix(0, stamp).Sub(killed)
	}
}

// The trees whose sampling is measured. Each prints a line once it is full grown, and
// then keeps a processor busy for 19 seconds, since a quiet tree is sampled less often.
var (
	fiftyProcesses = []string{"sh", "-c", "for i in $(seq 48); do sleep 19 & done; echo; perl -e 'alarm 19; 1 while 1'; wait"}
	// Each fork copies a page of its parent's every millisecond.
	eightForks = []string{"perl", "-e", `vec($filled, 2 << 30, 8) = 1; $end = time + 21;
		for (1..8) { fork or do { while (time < $end) { vec($filled, $page++ << 12, 8) = 1; select undef, undef, undef, 0.001 } exit } }
		syswrite STDOUT, "\n"; 1 while time < $end; 1 while wait > 0`}
)

// sampling returns the percentage of a core that a holder uses over one of those trees,
// once it has grown and the quick samples of the first seconds are over.
func (b bench) sampling(tree []string) float64 {
	const (
		settle = 6 * time.Second
		watch  = 12 * time.Second
	)
	cmd := b.command(b.ours, tree...)
	grown, err := cmd.StdoutPipe()
	must(err)
	must(cmd.Start())
	_, err = fmt.Fscanln(grown)
	must(err)
	time.Sleep(settle)
	before := cpuTime(cmd.Process.Pid)
	time.Sleep(watch)
	used := cpuTime(cmd.Process.Pid) - before
	must(cmd.Wait())
	return 100 * used.Seconds() / watch.Seconds()
}

// idle watches n waiters for d. For each it returns the CPU time a minute and
// the resident MiB.
func (b bench) idle(l locker, n int, d time.Duration) (cpu, resident samples) {
	q := b.queue(l, l, n)
	defer q.drain()
	before := make([]time.Duration, n)
	for i, cmd := range q.runs[1:] {
		before[i] = cpuTime(cmd.Process.Pid)
	}
	time.Sleep(d)
	for i, cmd := range q.runs[1:] {
		cpu.add(time.Duration(float64(cpuTime(cmd.Process.Pid)-before[i]) / d.Minutes()))
		resident = append(resident, float64(numberIn(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid), "VmRSS:"))/1024)
	}
	return cpu, resident
}

// startMany starts n runs of a command, one after another.
func (b bench) startMany(n int, l locker, args ...string) (runs []*exec.Cmd) {
	for range n {
		cmd := b.command(l, args...)
		must(cmd.Start())
		runs = append(runs, cmd)
		time.Sleep(10 * time.Millisecond)
	}
	return runs
}

func waitAll(runs []*exec.Cmd) {
	for _, cmd := range runs {
		must(cmd.Wait())
	}
}

// cost lets runs settle, and then returns the cores and the MiB that they use
// between them. A page that they share counts once.
func cost(runs []*exec.Cmd) (cores, memory float64) {
	const (
		settle = 6 * time.Second
		watch  = 20 * time.Second
	)
	total := func() (used time.Duration) {
		for _, cmd := range runs {
			used += cpuTime(cmd.Process.Pid)
		}
		return used
	}
	time.Sleep(settle)
	before := total()
	time.Sleep(watch)
	cores = (total() - before).Seconds() / watch.Seconds()
	for _, cmd := range runs {
		memory += float64(numberIn(fmt.Sprintf("/proc/%d/smaps_rollup", cmd.Process.Pid), "\nPss:")) / 1024
	}
	return cores, memory
}

func cpuTime(pid int) (total time.Duration) {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	must(err)
	if len(threads) == 0 {
		must(fmt.Errorf("no schedstat for pid %d", pid))
	}
	for _, path := range threads {
		total += time.Duration(numberIn(path, ""))
	}
	return total
}

// numberIn returns the number that follows label in a file.
func numberIn(path, label string) (n int64) {
	data, err := os.ReadFile(path)
	must(err)
	_, rest, _ := bytes.Cut(data, []byte(label))
	_, err = fmt.Sscan(string(rest), &n)
	must(err)
	return n
}
