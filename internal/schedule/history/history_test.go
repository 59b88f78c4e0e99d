package history

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

func sample(n int) Entry {
	return Entry{Subject: Subject{Command: strconv.Itoa(n), Cwd: "/repo", Key: 1, Family: 2}, StartedAt: time.UnixMilli(int64(n)), Held: time.Second}
}

func TestRunsThatEndTogetherLoseNoEntry(t *testing.T) {
	store := Store(filepath.Join(t.TempDir(), "new", "history"))
	const writers, each = 40, Keep / 40
	var all sync.WaitGroup
	for w := range writers {
		all.Add(1)
		go func() {
			defer all.Done()
			for i := range each {
				assert.NoError(t, store.Add(sample(w*each+i)))
			}
		}()
	}
	all.Wait()
	entries, err := store.Entries()
	require.NoError(t, err)
	require.Equal(t, Keep, len(entries))
	for n, e := range entries {
		require.Equal(t, sample(n), e)
	}
}

func TestItIsBoundedAndKeepsTheLatest(t *testing.T) {
	store := Store(t.TempDir())
	const added = Keep + 2000
	for n := range added {
		e := sample(n)
		e.Command = strings.Repeat("\x01x"[n%2:n%2+1], 2000)
		e.Cwd = strings.Repeat("é", 2000)
		require.NoError(t, store.Add(e))
	}
	entries, err := store.Entries()
	require.NoError(t, err)
	require.InDelta(t, Keep+500, len(entries), 500)
	require.Equal(t, sample(added-Keep).StartedAt, entries[len(entries)-Keep].StartedAt)
	require.Equal(t, strings.Repeat("x", commandLimit)+"…", entries[len(entries)-1].Command)
	files, err := os.ReadDir(string(store))
	require.NoError(t, err)
	require.Less(t, len(files)*(fileLimit+2000), 12<<20)
}

func TestALineTornAnywhereCostsOnlyItself(t *testing.T) {
	torn := sample(0)
	torn.Command = `a "}" b`
	line := torn.encode()
	store := Store(t.TempDir())
	for n := range len(line) {
		file, err := safefile.OpenPrivate(store.path(current), os.O_WRONLY|os.O_APPEND)
		require.NoError(t, err)
		_, err = file.Write(append([]byte("\n"), line[:n]...))
		require.NoError(t, errors.Join(err, file.Close(), store.Add(sample(n))))
	}
	entries, err := store.Entries()
	require.NoError(t, err)
	require.Len(t, entries, len(line))
}

func TestWhatACommandCosts(t *testing.T) {
	store := Store(t.TempDir())
	failed := 1
	add := func(held time.Duration, peak int64, code *int) {
		e := sample(0)
		e.Held = held * time.Second
		e.Peak = peak
		e.ExitCode = code
		require.NoError(t, store.Add(e))
	}
	add(9999, 400, &failed)
	require.Equal(t, Cost{Peak: 400}, store.Costs(1)[1], "a failure says nothing of time")
	for _, held := range []time.Duration{500, 400, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1} {
		add(held, 100, nil)
	}
	cost := store.Costs(1, 7)[1]
	require.Equal(t, []time.Duration{5500 * time.Millisecond, 500 * time.Second}, []time.Duration{cost.Usual(), cost.Longest})
	require.EqualValues(t, 500, cost.Need())
	require.Empty(t, store.Costs(7))
}

// Stored entries are found by these numbers, so they can never change.
func TestTheKeysAreStable(t *testing.T) {
	require.Equal(t, Subject{"go test ./...", "/no/such", 3754177173560839, 1321407893660120}, Identify("go test ./...", "/no/such"))
}

func FuzzDecode(f *testing.F) {
	f.Add(sample(1).encode())
	f.Fuzz(func(t *testing.T, line []byte) {
		if e, ok := decode(line); ok {
			_, ok = decode(e.encode())
			require.True(t, ok)
		}
	})
}

func TestWhatACommandIsAllowed(t *testing.T) {
	store := Store(t.TempDir())
	failed := 1
	add := func(key, peak int64, code *int) {
		require.NoError(t, store.Add(Entry{Subject: Subject{Key: key, Family: 9}, Peak: peak, ExitCode: code}))
	}
	need := func(key, family int64) int64 {
		_, need := store.Allow(Subject{Key: key, Family: family}, 1000)
		return need
	}
	add(1, 0, new(int))
	add(2, 800, &failed)
	add(3, 120, &failed)
	require.Equal(t, []int64{750, 1000, 750}, []int64{need(1, 9), need(2, 9), need(3, 9)}, "until a success with a peak")
	add(3, 40, new(int))
	add(4, 80, new(int))
	require.Equal(t, []int64{150, 750}, []int64{need(3, 9), need(7, 9)})
	add(5, 20, new(int))
	require.Equal(t, []int64{240, 750, 1000}, []int64{need(7, 9), need(7, 8), need(2, 9)}, "three relatives vouch for a stranger")
}

func TestOnlyAGitFolderWithHEADIsARepository(t *testing.T) {
	top := t.TempDir()
	sub := filepath.Join(top, "sub")
	require.NoError(t, os.Mkdir(filepath.Join(top, ".git"), 0o777))
	require.NoError(t, os.WriteFile(filepath.Join(top, ".git", "HEAD"), nil, 0o644))
	outside := Identify("go test", sub)
	require.NoError(t, os.MkdirAll(filepath.Join(sub, ".git"), 0o777))
	require.Equal(t, outside, Identify("go test", sub))
	require.NoError(t, os.WriteFile(filepath.Join(sub, ".git", "HEAD"), nil, 0o644))
	require.NotEqual(t, outside.Key, Identify("go test", sub).Key)
}
