//go:build unix

package wait_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/filelock"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
	"github.com/heavylock/heavy-lock/internal/testkit/rig"
)

func TestNoTwoAreEverInside(t *testing.T) {
	for name, chaos := range map[string]bool{"holders killed": false, "and waiters upset, and the line deleted": true} {
		t.Run(name, func(t *testing.T) {
			s := rig.Parallel(t)
			locktest.Need(t, "literalpeer")
			random := rand.New(rand.NewPCG(1, 2))
			processes := make([]*locktest.Process, 1+8) // the first is the peer
			var stopped *locktest.Process
			count := func(mark string) int { return strings.Count(s.Read("witness"), mark) }

			for began := time.Now(); count(".") < 1000 || count("k") < 10 || count("p") < 3; time.Sleep(5 * time.Millisecond) {
				require.Less(t, time.Since(began), 2*locktest.Patience, "stuck after %s", s.Read("witness"))
				for i, p := range processes {
					switch {
					case p != nil && !p.Exited():
					case p != nil && i == 0 && p.Wait() != 0, p != nil && i > 0 && p.Wait() != -int(syscall.SIGKILL):
						t.Fatalf("process %d failed: %s", i, p.Stderr)
					case i == 0:
						processes[i] = s.Start(s.Command("literalpeer", "-poll", "1ms", "--", s.Role().Path, "witness", "p"))
					default:
						processes[i] = s.Start(s.Role("contend", fmt.Sprint(random.Uint64()), fmt.Sprint(chaos)))
					}
				}
				if stopped != nil {
					stopped.Signal(syscall.SIGCONT)
				}
				if !chaos {
					continue
				}
				switch victim := processes[1+random.IntN(8)]; random.IntN(20) {
				case 0:
					victim.Signal(syscall.SIGKILL)
				case 1, 2:
					victim.Signal(syscall.SIGSTOP)
					stopped = victim
				case 3:
					_ = os.RemoveAll(s.Path + ".queue")
				}
			}
			require.Zero(t, count("X"), "overlaps")
			t.Logf("%d holds, %d killed inside, %d by the peer", count("."), count("k"), count("p"))
		})
	}
}

func TestTheWitnessSeesAnOverlap(t *testing.T) {
	s := rig.Parallel(t)
	inside, err := os.Create(s.In("witness"))
	require.NoError(t, err)
	defer inside.Close()
	require.NoError(t, filelock.Try(inside))
	s.Start(s.Role("witness", ".")).Exits(0)
	require.Equal(t, "X", s.Read("witness"))
}
