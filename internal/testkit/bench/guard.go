//go:build linux

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// tree measures what it costs to watch a command.
func (b bench) tree() {
	b = b.remembering(0, 0)
	b.row("sampling 50 processes", b.sampling(fiftyProcesses), 0.5, "%", "of a core")
	b.row("sampling 8 forks of 2 GiB", b.sampling(eightForks), 1, "%", "of a core")
}

func (b bench) guard() {
	b = b.remembering(0, 0).with("HEAVY_LOCK_GUARD=1")
	b.row("guarding 50 processes, far from the limit", b.sampling(fiftyProcesses), 0.5, "%", "of a core")
	for _, slots := range []string{"1", "4"} {
		var overshoots samples
		for range 10 {
			overshoots = append(overshoots, b.with("HEAVY_LOCK_SLOTS="+slots).overshoot())
		}
		b.row("overshoot at 1 GiB a second, slots: "+slots, slices.Max(overshoots), 256, "MiB",
			fmt.Sprintf("the most of 10; median %.0f", overshoots.median()))
	}
}

// overshoot returns how many MiB past the budget a leak gets before it is dead.
func (b bench) overshoot() float64 {
	const budgetMiB = 1024
	self, err := os.Executable()
	must(err)
	cmd := b.with(fmt.Sprintf("HEAVY_LOCK_BUDGET=%dM", budgetMiB)).command(b.ours, self, "leak")
	out, _ := cmd.Output()
	if code := cmd.ProcessState.ExitCode(); code != 137 {
		must(fmt.Errorf("the leak ended with %d, and not by the guard", code))
	}
	reports := bytes.Fields(out)
	taken, err := strconv.Atoi(string(reports[len(reports)-1]))
	must(err)
	return float64(taken - budgetMiB)
}

// leak idles for a while, so that the samples slow down. Then it takes 1 GiB a second,
// up to 2 GiB, and prints each new total in MiB. It ignores TERM.
func leak() {
	const step = 4 // MiB
	signal.Ignore(syscall.SIGTERM)
	time.Sleep(2*time.Second + rand.N(2*time.Second))
	began := time.Now()
	for taken := step; taken <= 2048; taken += step {
		_, err := unix.Mmap(-1, 0, step<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE|unix.MAP_POPULATE)
		must(err)
		fmt.Println(taken)
		time.Sleep(time.Duration(taken)*time.Second/1024 - time.Since(began))
	}
}
