//go:build linux

package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/heavylock/heavy-lock/internal/command/rule"
	"github.com/heavylock/heavy-lock/internal/schedule/history"
)

// remembering returns b with a new history of n entries for 100 commands, the
// benchmark's own among them. Each text has at least a length.
func (b bench) remembering(n, length int) bench {
	folder, err := os.MkdirTemp(b.dir, "history")
	must(err)
	cwd, err := syscall.Getwd()
	must(err)
	subjects := []history.Subject{history.Identify("true", cwd), history.Identify(stampCommand, cwd), history.Identify(holderCommand, cwd)}
	for i := len(subjects); i < 100; i++ {
		subjects = append(subjects, history.Identify(fmt.Sprint("go test ./service/", i), "/home/me/repos/api"))
	}
	for i := range n {
		e := history.Entry{Subject: subjects[i%100], StartedAt: time.Now().Add(time.Duration(i-n) * time.Minute)}
		e.Waited = rand.N(3 * time.Minute)
		e.Held = rand.N(time.Minute)
		e.Peak = 8 << 20
		e.CPU = time.Millisecond
		e.ExitCode = new(int)
		e.Command = fmt.Sprintf("%-*s", length, e.Command)
		e.Cwd = fmt.Sprintf("%-*s", length, e.Cwd)
		must(history.Store(folder).Add(e))
	}
	return b.with("HEAVY_LOCK_HISTORY=" + folder)
}

// freeAndHandOff measures a free lock and a hand-off.
func (b bench) freeAndHandOff(setting string) {
	// Loading a locale is part of what flock costs a user, but in date it would
	// only pad both sides of a hand-off.
	utf8 := b.with("LC_ALL=C.UTF-8")
	free := interleaved(1000, utf8.free(b.ours), utf8.free(b.released), utf8.free(b.flock))
	b.noSlower("free lock, "+setting, free[0], free[1], free[2], "flock")
	gaps := interleaved(150, b.handOff(b.ours, b.ours), b.handOff(b.released, b.released), b.handOff(b.flock, b.flock))
	b.noSlower("hand-off, "+setting, gaps[0], gaps[1], gaps[2], "flock")
}

// unmatchedShim returns a trial of a shim for true that matches no rule. Its folder has all
// the usual rules of a build, as if every program were installed.
func (b bench) unmatchedShim(build locker) func() time.Duration {
	folder, err := os.MkdirTemp(b.dir, "shims")
	must(err)
	programs := filepath.Join(folder, "programs")
	must(os.Mkdir(programs, 0o777))
	for _, program := range rule.Programs(rule.Usual()) {
		must(os.Symlink("/bin/true", filepath.Join(programs, program)))
	}
	must(b.with("PATH=" + programs).command(locker{build[0], "--shim", folder}).Run())
	must(b.command(locker{build[0], "--shim", folder, "--add", "true heavy"}).Run())
	return b.with("PATH=" + folder + ":/usr/bin:/bin").timed(locker{folder + "/true"})
}

func (b bench) speed() {
	b.with("HEAVY_LOCK_HISTORY=off").freeAndHandOff("history off")
	b = b.remembering(0, 0)
	b.settingsFile()
	light := interleaved(1000, b.unmatchedShim(b.ours), b.unmatchedShim(b.released), b.timed(locker{b.dir + "/onlyexec", "/bin/true"}), b.timed(locker{"/bin/true"}))
	b.noSlower("a shim that matches no rule", light[0], light[1], light[3], "the bare command")
	b.versus("the same", light[0], 1.75, light[2], "a Go program that only execs")
	slow := interleaved(20, b.handOff(b.peer, b.ours), b.handOff(b.peer, b.peer), b.afterKill(b.ours), b.afterKill(b.flock))
	b.row("hand-off behind the peer", slow[0].median(), 100, "ms", fmt.Sprintf("the peer behind itself: %.0f ms", slow[1].median()))
	b.row("start after kill -9 of the holder", slow[2].median(), 100, "ms", fmt.Sprintf("flock: %.2f ms", slow[3].median()))
}

// settingsFile measures what reading one costs. Its settings ask for no other work.
func (b bench) settingsFile() {
	const content = `slots = 1
		budget = "12G"
		guard = false
		timeout = "90s"
		[needs]
		"docker build" = "6G"
		"npm run test:e2e*" = "alone"`
	folder := filepath.Join(b.dir, "config", "heavy-lock")
	must(os.MkdirAll(folder, 0o777))
	must(os.WriteFile(filepath.Join(folder, "config.toml"), []byte(content), 0o644))
	free := interleaved(2000, b.with("XDG_CONFIG_HOME="+filepath.Dir(folder)).free(b.ours), b.free(b.ours))
	noise := math.Hypot(free[0].noise(), free[1].noise())
	b.row("a settings file adds to a free lock", free[0].median()-free[1].median(), 0.3+noise, "ms", fmt.Sprintf("noise %.2f", noise))
}

// longLine compares the hand-offs of a line of 200 with those of one of 20.
func (b bench) longLine(setting string, factor float64) {
	var among20, among200 samples
	for range 3 {
		among200.add(b.queue(b.ours, b.ours, 200).drain()...)
		for range 3 {
			among20.add(b.queue(b.ours, b.ours, 20).drain()...)
		}
	}
	b.versus("hand-off, 200 waiters"+setting, among200, factor, among20, "20")
}

func (b bench) line() {
	b = b.remembering(history.Keep, 0)
	b.longLine("", 1.5)
	for _, n := range []int{1, 200} {
		cpu, resident := b.idle(b.ours, n, *idleFor)
		b.row(fmt.Sprint("a waiter's CPU a minute, among ", n), cpu.median(), 60, "ms", fmt.Sprintf("most %.2f", slices.Max(cpu)))
		b.row(fmt.Sprint("a waiter's resident memory, among ", n), resident.median(), 10, "MiB", fmt.Sprintf("most %.2f", slices.Max(resident)))
	}
}

func (b bench) history() {
	for _, size := range []struct {
		name            string
		entries, length int
	}{{"10,000 entries", history.Keep, 0}, {"history at its bound", 2 * history.Keep, 1000}} {
		full := b.remembering(size.entries, size.length)
		summary := interleaved(20, full.timed(locker{b.ours[0]}, "--history", "--summary"))
		b.row("--history --summary, "+size.name, summary[0].median(), 250, "ms", "")
		_, resident := full.idle(b.ours, 20, time.Second)
		b.row("a waiter's memory, "+size.name, slices.Max(resident), 10, "MiB", "the largest of 20")
		full.freeAndHandOff(size.name)
	}
}

func (b bench) sharing() {
	b = b.remembering(history.Keep, 0).with("HEAVY_LOCK_SLOTS=2")
	member := b.queue(b.ours, b.ours, 0)
	// Two versions need not share a hold, so each has its own.
	other := b.remembering(history.Keep, 0).with("HEAVY_PROCESS_LOCK=" + b.dir + "/other")
	otherMember := other.queue(b.released, b.released, 0)
	const utf8 = "LC_ALL=C.UTF-8"
	entries := interleaved(500, b.with(utf8).free(b.ours), other.with(utf8).free(b.released), b.with(utf8).free(b.flock))
	otherMember.drain()
	b.noSlower("entering a shared hold", entries[0], entries[1], entries[2], "a free flock")
	// Beside that member there is one slot, so each hand-off is a leaving and an entering.
	b.longLine(", shared", 2)
	member.drain()

	oneSlot := b.with("HEAVY_LOCK_SLOTS=1").drainNewCommands(200)
	fourSlots := b.with("HEAVY_LOCK_SLOTS=4").drainNewCommands(200)
	b.row("200 new commands drain, with four slots", fourSlots.Seconds(), 3*oneSlot.Seconds(), "s", fmt.Sprintf("with one slot %.2f", oneSlot.Seconds()))
}

// drainNewCommands times how long n waiters take to run once the lock is free, if no two
// have the same command and the history knows none.
func (b bench) drainNewCommands(n int) time.Duration {
	b = b.remembering(history.Keep, 0)
	holder := b.queue(locker{b.ours[0], "--alone", "--"}, nil, 0)
	var waiters []*exec.Cmd
	for i := range n {
		waiters = append(waiters, b.startMany(1, b.ours, "true", strconv.Itoa(i))...)
	}
	time.Sleep(time.Second)
	began := time.Now()
	holder.drain()
	waitAll(waiters)
	return time.Since(began)
}

// crowds measures what many sharing runs cost while nothing happens.
func (b bench) crowds() {
	b = b.remembering(history.Keep, 0).with("HEAVY_LOCK_SLOTS=8", "HEAVY_LOCK_BUDGET=1000M")
	small := locker{b.ours[0], "--memory=10M", "--"}
	alone := b.queue(small, locker{b.ours[0], "--alone", "--"}, 1)
	waiters := b.startMany(200, small, "true")
	cores, memory := cost(waiters)
	b.row("200 waiters behind one --alone", 100*cores, 15, "%", "of a core")
	b.row("their memory", memory, 600, "MiB", "")
	alone.drain()
	waitAll(waiters)

	members := b.with("HEAVY_LOCK_SLOTS=40").startMany(40, small, "sleep", "30")
	cores, _ = cost(members)
	b.row("40 sleeping members", 100*cores, 10, "%", "of a core")
	waitAll(members)
}
