package steps

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/system/filelock"
	"github.com/heavylock/heavy-lock/internal/testkit/locktest"
)

func TestMain(m *testing.M) { locktest.Main(m) }

func TestWhoMayStart(t *testing.T) {
	working := AtWork([]Chain{"b", "a", "ax", "axy", "cq"})
	require.Equal(t, []Chain{"axy", "b", "cq"}, working)
	for step, want := range map[Chain]bool{"d": false, "az": false, "axz": false, "cz": false, "bz": true, "axyz": true, "bzz": true} {
		require.Equal(t, want, limit{turns: 3}.admits(step, working), step)
		require.True(t, limit{turns: 4}.admits(step, working), step)
	}
}

func TestAnAddressFromAVariableNamesNoOtherFile(t *testing.T) {
	whole := Address{Hold: "id", Run: "3f1c-9a", Chain: "0a1b2c3d"}
	require.Equal(t, whole, ParseAddress(whole.String()))
	for _, value := range []string{"", "id", "id::", "id:../x:", "id:3f:../x", "id:3f:0a:"} {
		require.Zero(t, ParseAddress(value), value)
	}
}

// A build is a random tree of steps, each in a goroutine, on the real files and locks.
type build struct {
	t      *testing.T
	folder Folder
	turns  int
	poll   time.Duration
	kills  bool
	all    sync.WaitGroup

	mu      sync.Mutex
	parents map[Chain][]Chain // the ancestors of each step that has started and not ended
	most    int
}

// count notes a start or an end, and counts the steps that have no live one beneath them.
func (b *build) count(step Chain, ancestors []Chain, started bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.parents, step)
	if !started {
		return
	}
	b.parents[step] = ancestors
	working := 0
	for candidate := range b.parents {
		lends := false
		for _, above := range b.parents {
			lends = lends || slices.Contains(above, candidate)
		}
		if !lends {
			working++
		}
	}
	b.most = max(b.most, working)
}

// fanOut starts the steps beneath one, and returns a wait for them.
func (b *build) fanOut(seed uint64, parent Chain, ancestors []Chain) *sync.WaitGroup {
	random := rand.New(rand.NewPCG(seed, 0))
	var children sync.WaitGroup
	for range random.IntN(6-min(5, 2*len(ancestors))) + max(0, 2-2*len(ancestors)) {
		seed := random.Uint64()
		children.Add(1)
		b.all.Add(1)
		go func() {
			defer b.all.Done()
			defer children.Done()
			b.run(seed, parent.NewChild(), ancestors)
		}()
	}
	return &children
}

func (b *build) run(seed uint64, chain Chain, ancestors []Chain) {
	random := rand.New(rand.NewPCG(seed, 1))
	patience := locktest.Patience
	givesUp := random.IntN(8) == 0
	if givesUp {
		patience = time.Duration(random.IntN(3000)) * time.Microsecond
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	step := b.folder.NewStep(chain)
	defer step.Done()
	if err := step.Wait(ctx, b.poll); err != nil || step.turn == nil {
		if !givesUp {
			b.t.Errorf("step %s got no turn: %v", chain, err)
		}
		return
	}
	b.count(chain, ancestors, true)
	children := b.fanOut(random.Uint64(), chain, append(slices.Clone(ancestors), chain))
	time.Sleep(time.Duration(random.IntN(2000)) * time.Microsecond)
	if random.IntN(4) > 0 { // or else it leaves them running
		children.Wait()
	}
	b.count(chain, nil, false)
	if b.kills && random.IntN(4) == 0 { // all that the kernel does for a process that is killed
		filelock.Close(step.turn)
		step.turn = nil
	}
}

func TestRandomTreesOfStepsFinishWithinTheirTurns(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s := locktest.New(t)
			b := &build{t: t, folder: Of(s.Path, "0a"), turns: 1 + int(seed%3), poll: time.Hour, parents: map[Chain][]Chain{}}
			if seed%2 == 0 { // without kills, the bells alone must do
				b.kills = true
				b.poll = 5 * time.Millisecond
			}
			limit, err := b.folder.SetLimit("", b.turns)
			require.NoError(t, err)
			b.fanOut(seed, "", nil)
			b.all.Wait()
			limit.Lift()
			require.LessOrEqual(t, b.most, b.turns)
			s.RequireClean()
		})
	}
}

func TestACrowdOfStepsFindsThatTheOneAtWorkWasKilled(t *testing.T) {
	const crowd = 60
	s := locktest.New(t)
	folder := Of(s.Path, "0a")
	limit, err := folder.SetLimit("", 1)
	require.NoError(t, err)
	killed := folder.NewStep(Chain("").NewChild())
	killed.StartAtOnce(context.Background())
	ctx, cancel := context.WithTimeout(context.Background(), locktest.Patience)
	defer cancel()
	results := make(chan error, crowd)
	for range crowd {
		go func() {
			step := folder.NewStep(Chain("").NewChild())
			err := step.Wait(ctx, 100*time.Millisecond)
			step.Done()
			results <- err
		}()
	}
	require.Eventually(t, func() bool { return folder.Waiting() == crowd }, locktest.Patience, 10*time.Millisecond)
	filelock.Close(killed.turn)
	for range crowd {
		require.NoError(t, <-results)
	}
	limit.Lift()
	s.RequireClean()
}

func TestTidySparesALiveRunAndWhatIsNotOurs(t *testing.T) {
	s := locktest.New(t)
	live, err := Of(s.Path, "0a").SetLimit("", 1)
	require.NoError(t, err)
	killed, err := Of(s.Path, "0b").SetLimit("", 1)
	require.NoError(t, err)
	filelock.Close(killed.file)
	s.Write(s.Path+".steps/other/data", "precious")
	Close(s.Path, "0c")
	left, _ := filepath.Glob(s.Path + ".steps/*/*")
	require.Len(t, left, 2)
	require.NoError(t, os.RemoveAll(s.Path+".steps/other"))
	live.Lift()
	s.RequireClean()
}

func TestAnInnerLimitBindsOnlyWhatIsBeneathIt(t *testing.T) {
	l := newListing([]string{"-3.limit", "a-1.limit", "a-7.step", "ax-8.step", "b-9.step"})
	for step, want := range map[Chain]bool{"ay": false, "axy": true, "c": true, "bx": true} {
		require.Equal(t, want, l.admits(step), step)
	}
	require.True(t, newListing([]string{"-1.limit", "a-1.limit", "a-7.step"}).admits("ax"), "a lends its own turn")
}
