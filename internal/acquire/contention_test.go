//go:build unix

package acquire_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

var holds = flag.Int("holds", 1000, "how many holds each kind of contention lasts")

func TestNoTwoAreEverInside(t *testing.T) {
	for name, c := range map[string]struct{ chaos, mixed bool }{
		"holders killed": {}, "and waiters upset, and the line deleted": {chaos: true}, "mixed with shared holds": {true, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := rig.Parallel(t)
			locktest.Need(t, "literalpeer")
			random := rand.New(rand.NewPCG(1, 2))
			processes := make([]*locktest.Process, 1+8) // the first is the peer
			var stopped *locktest.Process
			var tally rig.Tally
			var total, signals int
			for progressed, round := time.Now(), 0; ; round++ {
				if round%(*holds/100) == 0 {
					tally = rig.Count(s.Read("witness"))
					if now := tally.Holds[rig.Alone] + tally.Holds[rig.Sharing]; now > total {
						total = now
						progressed = time.Now()
					}
					if total >= *holds && tally.Killed >= 20 && (c.mixed && tally.Together >= 10 && tally.Holds[rig.Nested] >= 3 || tally.Holds[rig.Peer] >= 3) {
						break
					}
					require.Less(t, time.Since(progressed), locktest.Patience, "stuck")
				}
				time.Sleep(5 * time.Millisecond)
				for i, p := range processes {
					switch {
					case p != nil && !p.Exited(), i == 0 && c.mixed: // the peer may get in while a keeper is replaced
					case p != nil && i == 0 && p.Wait() != 0, p != nil && i > 0 && p.Wait() != -int(syscall.SIGKILL):
						t.Fatalf("process %d failed: %s", i, p.Stderr)
					case i == 0:
						processes[i] = s.Start(s.Command("literalpeer", "-poll", "1ms", "--", s.Role().Path, "witness", string(rig.Peer)))
					default:
						processes[i] = s.Start(s.Role("contend", fmt.Sprint(random.Uint64()), fmt.Sprint(c.chaos), fmt.Sprint(c.mixed)))
					}
				}
				if stopped != nil {
					stopped.Signal(syscall.SIGCONT)
				}
				if !c.chaos {
					continue
				}
				switch victim := processes[1+random.IntN(8)]; random.IntN(20) {
				case 0:
					victim.Signal(syscall.SIGKILL)
					signals++
				case 1, 2:
					victim.Signal(syscall.SIGSTOP)
					stopped = victim
				case 3:
					_ = os.RemoveAll(s.Path + ".queue")
				}
			}
			require.Zero(t, tally.Overlaps)
			t.Logf("%d holds alone, %d shared (%d beside another), %d by the peer; %d gave way, and then started %d; %d killed inside, %d kills at random moments",
				tally.Holds[rig.Alone], tally.Holds[rig.Sharing], tally.Together, tally.Holds[rig.Peer], tally.GaveWay, tally.Holds[rig.Nested], tally.Killed, signals)
		})
	}
}

func TestTheWitnessSeesAnOverlap(t *testing.T) {
	for log, want := range map[string]int{
		"a 1\na 2\n- 2\n- 1\n": 1, "s 1\na 2\n- 1\n": 1, "p 1\ns 2\n- 1\n": 1, "s 1\ns 2\ns 3\ns 4\n- 1\n- 2\n- 3\n": 1,
		"a 1\na 2\ng 1\n": 1, "a 1\ng 1\na 2\n- 2\n": 0,
		"s 1\ns 2\n- 1\n- 2\n": 0, "a 1\na 2\n- 2\na 1\n- 1\n": 0,
	} {
		require.Equal(t, want, rig.Count(log).Overlaps, log)
	}
}
