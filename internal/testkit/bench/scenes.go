//go:build linux

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"
)

type bench struct{ env []string }

func (b bench) command(l locker, args ...string) *exec.Cmd {
	cmd := exec.Command(l[0], slices.Concat(l[1:], args)...)
	cmd.Env, cmd.SysProcAttr = b.env, &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// free times one run on a free lock.
func (b bench) free(l locker) time.Duration {
	cmd := b.command(l, "true")
	began := time.Now()
	must(cmd.Run())
	return time.Since(began)
}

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
	first := b.command(holder, "sh", "-c", "echo; read _; exec date +%s%N")
	first.Stdout = out
	release, err := first.StdinPipe()
	must(err)
	must(first.Start())
	_, err = stamps.Read(make([]byte, 1))
	must(err)
	q := queue{[]*exec.Cmd{first}, release, stamps}
	for range n {
		cmd := b.command(waiter, "date", "+%s%N")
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

func (b bench) handOffs(holder, waiter locker, n int) []time.Duration {
	return b.queue(holder, waiter, n).drain()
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
