//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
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
		e.ExitCode = new(int)
		e.Command = fmt.Sprintf("%-*s", length, e.Command)
		e.Cwd = fmt.Sprintf("%-*s", length, e.Cwd)
		must(history.Store(folder).Add(e))
	}
	return b.with("HEAVY_LOCK_HISTORY=" + folder)
}

// againstFlock measures a free lock and a hand-off.
func (b bench) againstFlock(setting string, freeFactor float64) {
	// Loading a locale is part of what flock costs a user, but in date it would
	// only pad both sides of a hand-off.
	utf8 := b.with("LC_ALL=C.UTF-8")
	free := interleaved(1000, utf8.free(b.ours), utf8.free(b.flock))
	b.versus("free lock, "+setting, free[0], freeFactor, free[1], "flock")
	gaps := interleaved(150, b.handOff(b.ours, b.ours), b.handOff(b.flock, b.flock))
	b.versus("hand-off, "+setting, gaps[0], 1.5, gaps[1], "flock")
}

func (b bench) speed() {
	b.with("HEAVY_LOCK_HISTORY=off").againstFlock("history off", 2.2)
	b = b.remembering(0, 0)
	b.settingsFile()
	shims := filepath.Join(b.dir, "shims")
	// The folder has all the usual rules, as if every program were installed.
	rules := []string{"true heavy"}
	for _, r := range rule.Usual() {
		rules = append(rules, r.String())
	}
	must(b.command(locker{b.ours[0], "--shim", shims}, rules...).Run())
	light := interleaved(1000, b.with("PATH="+shims+":/usr/bin:/bin").timed(locker{shims + "/true"}), b.timed(locker{"true"}))
	b.row("a shim that matches no rule adds", light[0].median()-light[1].median(), 3, "ms", "")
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
	b.row("a settings file adds to a free lock", free[0].median()-free[1].median(), 0.3, "ms", "")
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
		b.row("--history --summary, "+size.name, summary[0].median(), 100, "ms", "")
		_, resident := full.idle(b.ours, 20, time.Second)
		b.row("a waiter's memory, "+size.name, slices.Max(resident), 10, "MiB", "the largest of 20")
		full.againstFlock(size.name, 2.5)
	}
}

func (b bench) sharing() {
	b = b.remembering(history.Keep, 0).with("HEAVY_LOCK_SLOTS=2")
	member := b.queue(b.ours, b.ours, 0)
	utf8 := b.with("LC_ALL=C.UTF-8")
	joins := interleaved(500, utf8.free(b.ours), utf8.free(b.flock))
	b.versus("joining a shared hold", joins[0], 5, joins[1], "a free flock")
	// Beside that member there is one slot, so each hand-off is a leave and a join.
	b.longLine(", shared", 2)
	member.drain()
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
