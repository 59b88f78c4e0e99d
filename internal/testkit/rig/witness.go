package rig

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/heavylock/heavy-lock/heavylock"
	"github.com/heavylock/heavy-lock/internal/acquire"
	"github.com/heavylock/heavy-lock/internal/holding"
)

// The kinds of work that a witness logs.
const (
	Alone   = 'a'
	Sharing = 's'
	Peer    = 'p'
	Nested  = 'n' // alone, and started by work that has given way
)

// The ways in which a witness logs the end of its time with the lock.
const (
	ended   = '-'
	gaveWay = 'g'
)

// Slots is the most runs that the contenders let share.
const Slots = 3

// witnessRole is the work under the lock. It logs its start, of the kind in
// args[0], and its end. With a second argument it dies in between.
func witnessRole(args []string) error {
	if err := appendToLog(args[0]); err != nil {
		return err
	}
	time.Sleep(500*time.Microsecond + rand.N(time.Millisecond))
	if len(args) > 1 {
		die()
	}
	return appendToLog(string(ended))
}

// idleWitness is work of a kind that does nothing until its hold gives way. It then wakes, and
// starts a locked command with the variables of the hold that it has left. It must be called before
// the run with an id starts, and returns the work. If nobody comes to wait, that ends as any other.
func idleWitness(id string, kind string) (work func(*holding.Hold) error) {
	var end sync.Once
	var logErr error
	over := make(chan byte, 1)
	logEnd := func(how byte) {
		end.Do(func() {
			logErr = appendToLog(string(how))
			over <- how
		})
	}
	run := &Run{}
	At("gives way", func() error {
		logEnd(gaveWay)
		return nil
	})(run)
	released := make(chan struct{})
	At("gave way", func() error {
		close(released)
		return nil
	})(run)
	observed.Store(id, run)
	return func(hold *holding.Hold) error {
		if err := appendToLog(kind); err != nil {
			return err
		}
		defer hold.CountProgram()() // only now can it be seen, and so be idle
		defer time.AfterFunc(time.Second, func() { logEnd(ended) }).Stop()
		if how := <-over; how == ended || logErr != nil {
			return logErr
		}
		<-released
		return runLockedWitness(hold)
	}
}

// runLockedWitness runs work that must be alone, in a process that has a hold's variables.
func runLockedWitness(hold *holding.Hold) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, "lockedWitness")
	cmd.Env = append(os.Environ(), EnvID+"="+hold.ID(), "HEAVY_LOCK_RUN="+hold.Address().String())
	cmd.Stderr = os.Stderr
	return cmd.Run()
}

func lockedWitnessRole([]string) error {
	opts := heavylock.Options{Stderr: io.Discard, PollInterval: 5 * time.Millisecond}
	return heavylock.Do(context.Background(), opts, func(context.Context) error { return witnessRole([]string{string(Nested)}) })
}

func appendToLog(event string) error {
	file, err := os.OpenFile("witness", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "%s %08d\n", event, os.Getpid())
	return errors.Join(err, file.Close())
}

// contendRole takes the lock until it is killed. args is a seed, whether to
// cancel some waits, and whether to share and give way.
func contendRole(args []string) error {
	seed, _ := strconv.ParseUint(args[0], 10, 64)
	random := rand.New(rand.NewPCG(seed, 0))
	for {
		limit := time.Hour
		work := []string{string(Alone)}
		if args[1] == "true" && random.IntN(5) == 0 {
			limit = time.Duration(random.IntN(5000)) * time.Microsecond
		}
		req := newRequest(os.Getenv(EnvPath), "contender")
		req.Pace.Poll = 5 * time.Millisecond
		req.Stderr = io.Discard
		if args[2] == "true" && random.IntN(5) > 0 {
			req.Settings.Slots = Slots
			req.Settings.Budget = 1 << 30
			req.Memory = 1 << 20
			work[0] = string(Sharing)
		}
		do := func(*holding.Hold) error { return witnessRole(work) }
		switch {
		case random.IntN(25) == 0:
			work = append(work, "die")
		case args[2] == "true" && random.IntN(100) == 0:
			req.Settings.Idle = 20 * time.Millisecond
			req.Memory = 0 // one that is given would keep the lock
			do = idleWitness(req.ID, work[0])
		}
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		held, err := acquire.NewRun(req).Wait(ctx)
		cancel()
		if err == nil {
			err = errors.Join(do(held), held.Release())
		}
		if err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
}

// A Tally is what a witness's log shows.
type Tally struct {
	Holds    map[byte]int // by kind
	GaveWay  int
	Killed   int // that never ended
	Together int // that began beside another
	Overlaps int // that began where the lock should have kept them out
}

// Count reads a witness's log. Work that was killed logs no end, so only work
// that ends is known to have been there in between.
func Count(log string) Tally {
	t := Tally{Holds: map[byte]int{}}
	lines := strings.Split(log, "\n")
	ends := make([]bool, len(lines))
	next := map[string]byte{}
	for i, line := range slices.Backward(lines) {
		if line != "" {
			ends[i] = next[line[2:]] == ended || next[line[2:]] == gaveWay
			next[line[2:]] = line[0]
		}
	}
	inside := map[string]byte{}
	for i, line := range lines[:len(lines)-1] {
		kind := line[0]
		pid := line[2:]
		delete(inside, pid)
		if kind == gaveWay {
			t.GaveWay++
		}
		if kind == ended || kind == gaveWay {
			continue
		}
		t.Holds[kind]++
		if len(inside) > 0 {
			t.Together++
			if len(inside) >= Slots || kind != Sharing || slices.ContainsFunc(slices.Collect(maps.Values(inside)), func(k byte) bool { return k != Sharing }) {
				t.Overlaps++
			}
		}
		if ends[i] {
			inside[pid] = kind
		} else {
			t.Killed++
		}
	}
	return t
}
