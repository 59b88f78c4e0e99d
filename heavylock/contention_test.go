//go:build unix

package heavylock

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

// witnessRole is the work under the lock. It keeps a kernel lock of its own,
// which a second process inside would fail to get, and which a killed one frees.
// It logs args[0], or "X" for an overlap. With a second argument it dies inside.
func witnessRole(args []string) error {
	log, err := os.OpenFile("witness", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	if syscall.Flock(int(log.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		args = []string{"X"}
	}
	defer func() { _ = syscall.Flock(int(log.Fd()), syscall.LOCK_UN) }()
	_, err = log.WriteString(args[0])
	time.Sleep(500 * time.Microsecond)
	if len(args) > 1 {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}
	return err
}

// contendRole takes the lock until it is killed. args is a seed, and whether to
// cancel some waits.
func contendRole(args []string) error {
	seed, _ := strconv.ParseUint(args[0], 10, 64)
	random := rand.New(rand.NewPCG(seed, 0))
	for {
		limit, work := time.Hour, []string{"."}
		if args[1] == "true" && random.IntN(5) == 0 {
			limit = time.Duration(random.IntN(5000)) * time.Microsecond
		}
		if random.IntN(25) == 0 {
			work = []string{"k", "die"}
		}
		ctx, cancel := context.WithTimeout(background, limit)
		err := Do(ctx, Options{PollInterval: 5 * time.Millisecond, Stderr: io.Discard}, func(context.Context) error { return witnessRole(work) })
		if cancel(); err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
}

func TestNoTwoAreEverInside(t *testing.T) {
	for name, chaos := range map[string]bool{"holders killed": false, "and waiters upset, and the line deleted": true} {
		t.Run(name, func(t *testing.T) {
			s := parallel(t)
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
						processes[i] = s.Start(s.Command("literalpeer", "-poll", "1ms", "--", s.role().Path, "witness", "p"))
					default:
						processes[i] = s.Start(s.role("contend", fmt.Sprint(random.Uint64()), fmt.Sprint(chaos)))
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
	s := parallel(t)
	inside, err := os.Create(s.In("witness"))
	require.NoError(t, err)
	defer inside.Close()
	require.NoError(t, flock(inside))
	s.Start(s.role("witness", ".")).Exits(0)
	require.Equal(t, "X", s.Read("witness"))
}
