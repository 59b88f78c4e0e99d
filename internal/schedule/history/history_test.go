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
	require.Zero(t, store.Costs(1)[1].Longest, "a failure says nothing of time")
	for _, held := range []time.Duration{500, 400, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1} {
		add(held, 100, nil)
	}
	cost := store.Costs(1, 7)[1]
	require.Equal(t, []time.Duration{5500 * time.Millisecond, 500 * time.Second}, []time.Duration{cost.Usual(), cost.Longest})
	require.EqualValues(t, 500, cost.Need())
	require.Empty(t, store.Costs(7))
	for range 8 {
		add(1, 100, new(int))
	}
	require.EqualValues(t, 125, store.Costs(1)[1].Need(), "twenty runs later, the bad one is forgotten")
}

// Stored entries are found by these numbers, so they can never change.
func TestTheKeysAreStable(t *testing.T) {
	require.Equal(t, Subject{Command: "go test ./...", Cwd: "/no/such", Key: 3754177173560839, Family: 1321407893660120}, Identify("go test ./...", "/no/such"))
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
		return store.Estimator(Subject{Key: key, Family: family}).Need(1000)
	}
	add(1, 0, new(int))
	add(2, 800, &failed)
	add(3, 120, &failed)
	require.Equal(t, []int64{750, 1000, 750}, []int64{need(1, 9), need(2, 9), need(3, 9)}, "until a success with a peak")
	add(3, 40, new(int))
	add(4, 80, new(int))
	require.Equal(t, []int64{150, 750}, []int64{need(3, 9), need(7, 9)})
	add(5, 20, new(int))
	require.Equal(t, []int64{240, 750, 1000}, []int64{need(7, 9), need(7, 8), need(2, 9)}, "three relatives vouch for a new command")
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

func TestACommandThatTheGuardEndedNeedsMoreUntilItSucceeds(t *testing.T) {
	store := Store(t.TempDir())
	subject := Subject{Key: 1, Family: 1}
	estimator := store.Estimator(subject)
	for _, step := range []struct {
		entry Entry
		need  int64
	}{
		{Entry{Peak: 40, ExitCode: new(int)}, 50},
		{Entry{Peak: 300, OutOfMemory: true}, 750},
		{Entry{Peak: 400, OutOfMemory: true}, 800},
		{Entry{Peak: 40}, 800},
		{Entry{Peak: 600, OutOfMemory: true}, 1000},
		{Entry{Peak: 500, ExitCode: new(int)}, 750},
		{Entry{Peak: 1100, OutOfMemory: true, EndedAlone: true}, 1000},
		{Entry{Peak: 355, ExitCode: new(int)}, 750},
	} {
		step.entry.Subject = subject
		require.NoError(t, store.Add(step.entry))
		estimator.Update()
		require.Equal(t, step.need, estimator.Need(1000))
	}
}

func TestWhatAFamilySpans(t *testing.T) {
	vouches := func(pair string) bool {
		known, other, _ := strings.Cut(pair, " / ")
		return Identify(known, "/no/such").vouchesFor(Identify(other, "/no/such"))
	}
	for _, pair := range []string{
		"go test -run A ./a / go test -run B ./b", "go test ./... / go test ./a", "cargo test a / cargo test b", "pytest a.py / pytest -k b",
		"npm run lint / npm run lint -- a.ts", "npm test -- a / npm test -- b", "npx vitest run a / npx vitest run b", "uv run pytest a / uv run pytest b",
		"bundle exec rspec a / bundle exec rspec b", "deno test a / deno test b", "mix test a / mix test b", "dotnet test a / dotnet test b", "python -m unittest a / python -m unittest b",
	} {
		require.True(t, vouches(pair), pair)
	}
	for _, pair := range []string{
		"npm run lint / npm run build", "make fmt / make all", "make -j2 fmt / make -j2 all", "make test a / make test b", "npx eslint a / npx tsc a",
		"sh -c a / sh -c b", "env A=1 a / env A=1 b", "go run ./a / go run ./b", "go tool a / go tool b", "python -m a x / python -m b x", "uv run a / uv run b",
		"npm test -w a / npm test -w b", "yarn workspace a test / yarn workspace b test", "pnpm exec a / pnpm exec b", "go test ./a / go build ./a",
		"go test ./a / go test ./...", "pytest a.py / pytest", "npm test -- a / npm test",
		"zig build docs / zig build test", "mvn test a / mvn test b", "deno task a / deno task b", "xcodebuild test -scheme a / xcodebuild test -scheme b", "tox -e a / tox -e b",
	} {
		require.False(t, vouches(pair), pair)
	}
}

func TestTheWholeOfOneModuleDoesNotVouchForAnother(t *testing.T) {
	in := func(folder, command string) Subject { return Subject{Command: command, Cwd: folder, Family: 1} }
	require.False(t, in("/repo/small", "go test ./...").vouchesFor(in("/repo/large", "go test ./...")))
	require.True(t, in("/repo/large", "go test -v ./...").vouchesFor(in("/repo/large", "go test ./...")))
}
