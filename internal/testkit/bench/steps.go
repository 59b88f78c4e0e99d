//go:build linux

package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/heavylock/heavy-lock/internal/schedule/history"
)

// inside starts a hold, and returns b with the variables that its command has. end ends the hold.
func (b bench) inside(l locker) (nested bench, end func()) {
	outer := b.command(l, "sh", "-c", "echo $(env | grep ^HEAVY_); exec cat")
	input, err := outer.StdinPipe()
	must(err)
	output, err := outer.StdoutPipe()
	must(err)
	must(outer.Start())
	variables, err := bufio.NewReader(output).ReadString('\n')
	must(err)
	return b.with(strings.Fields(variables)...), func() {
		must(input.Close())
		must(outer.Wait())
	}
}

func (b bench) steps() {
	b = b.remembering(0, 0)
	step, end := b.with("HEAVY_LOCK_STEPS=1").inside(b.ours)
	nested, endReleased := b.with("HEAVY_PROCESS_LOCK=" + b.dir + "/other").inside(b.released)
	free := interleaved(1000, step.free(b.ours), nested.free(b.released))
	endReleased()
	b.row("a step that need not wait adds", free[0].median()-free[1].median(), 1, "ms", fmt.Sprintf("to the %.2f ms of the last release's nested run", free[1].median()))

	passes := interleaved(100, step.handOff(b.ours, b.ours))[0]
	b.row("a turn passes to the next step", passes.median(), 10, "ms", fmt.Sprintf("most %.2f", slices.Max(passes)))
	q := step.queue(b.ours, b.ours, 200)
	cores, _ := cost(q.runs[1:])
	b.row("200 waiting steps", 100*cores, 10, "%", "of a core")
	var among200 samples
	among200.add(q.drain()...)
	b.row("a turn passes, among 200", among200.median(), 10, "ms", fmt.Sprintf("most %.2f", slices.Max(among200)))
	end()

	behindIdle := interleaved(10, b.behindIdle)[0]
	b.row("a run behind an idle command", slices.Max(behindIdle), 2000, "ms", fmt.Sprintf("the most of 10; median %.0f", behindIdle.median()))
}

// behindIdle times a run that arrives when the holder has been idle for long enough.
func (b bench) behindIdle() time.Duration {
	_, end := b.with("HEAVY_LOCK_IDLE=3").inside(b.ours)
	defer end()
	time.Sleep(4*time.Second + rand.N(time.Second))
	return b.free(b.ours)()
}

// matrix builds this command for six platforms at once, each as a step, from a cold cache.
func (b bench) matrix() {
	const script = `for platform in linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64; do
			GOOS=${platform%/*} GOARCH=${platform#*/} "$0" -- go build -o /dev/null ./cmd/heavy-lock & steps="$steps $!"
		done
		for step in $steps; do wait $step; done`
	run := func(steps string) (seconds, mebibytes float64) {
		folder, err := os.MkdirTemp(b.dir, "matrix")
		must(err)
		store := history.Store(folder + "/history")
		took := b.forGo().with("GOCACHE="+folder+"/cache", "CGO_ENABLED=0", "HEAVY_LOCK_HISTORY="+string(store), "HEAVY_LOCK_STEPS="+steps).
			runGo(b.ours, []string{"sh", "-ec", script, b.ours[0]})
		entries, err := store.Entries()
		must(err)
		return took.Seconds(), float64(entries[0].Peak >> 20)
	}
	freeSeconds, freePeak := run("off")
	seconds, peak := run("2")
	b.row("a Go matrix with two steps: its peak", peak, 0.75*freePeak, "MiB", fmt.Sprintf("with no limit %.0f", freePeak))
	b.row("its time", seconds, 1.25*freeSeconds, "s", fmt.Sprintf("with no limit %.1f", freeSeconds))
}
