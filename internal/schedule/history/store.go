// Package history remembers what each command cost. docs/protocol.md has the
// format. An entry is one append, and a full file is renamed,
// never rewritten, so a writer that still has it open loses nothing.
package history

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/system/filelock"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

const (
	// Keep is how many of the latest holds are certain to be remembered.
	Keep = 10_000

	current     = "holds.jsonl" // the file that entries are added to
	olderPrefix = "holds-"      // of a full file; a sequence number and a random part follow
	suffix      = ".jsonl"
	fileLimit   = 256 << 10 // the bytes at which a file is full
	lineLimit   = 64 << 10  // a longer line is not an entry
)

// A Store is the history's folder. "" is no history.
type Store string

func (s Store) path(name string) string { return filepath.Join(string(s), name) }

// Places returns the folder in which waiters' places are kept for their retries.
func (s Store) Places() line.Places {
	if s == "" {
		return ""
	}
	return line.Places(s.path("places"))
}

// Add remembers an entry. Any number of processes may call it at once.
func (s Store) Add(e Entry) error {
	if s == "" {
		return nil
	}
	full, err := s.appendLine(current, e.encode())
	if !full {
		return err
	}
	return s.rotate()
}

// appendLine adds a line to one of the store's files, and reports whether it is now
// for the caller to set that file aside.
func (s Store) appendLine(name string, line []byte) (full bool, err error) {
	file, err := safefile.OpenPrivate(s.path(name), os.O_WRONLY|os.O_APPEND)
	if err != nil {
		return false, err
	}
	defer file.Close()
	// The first newline parts this line from one that a full disk has torn.
	if err := safefile.Append(file, slices.Concat([]byte("\n"), line, []byte("\n"))); err != nil {
		return false, err
	}
	info, err := file.Stat()
	return err == nil && info.Size() >= fileLimit && filelock.InPlace(file), err
}

// older lists the full files, oldest first.
func (s Store) older() ([]string, error) {
	entries, err := os.ReadDir(string(s))
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); entry.Type().IsRegular() && sequence(name) > 0 && strings.HasSuffix(name, suffix) {
			names = append(names, name)
		}
	}
	return names, safefile.UnlessMissing(err)
}

// sequence returns the number in a full file's name, or 0 for any other name.
func sequence(name string) int {
	rest, ours := strings.CutPrefix(name, olderPrefix)
	digits, _, _ := strings.Cut(rest, "-")
	if n, err := strconv.Atoi(digits); ours && err == nil {
		return n
	}
	return 0
}

// rotate sets the current file aside, and deletes those that Keep does not need.
func (s Store) rotate() error {
	names, err := s.older()
	if err != nil {
		return err
	}
	next := 1
	if len(names) > 0 {
		next += sequence(names[len(names)-1])
	}
	name := fmt.Sprintf("%s%09d-%08x%s", olderPrefix, next, rand.Uint32(), suffix)
	if err := safefile.Rename(s.path(current), s.path(name)); err != nil {
		return safefile.UnlessMissing(err)
	}
	kept := 0
	for _, name := range slices.Backward(append(names, name)) {
		if kept >= Keep {
			_ = safefile.Remove(s.path(name))
			continue
		}
		data, _ := safefile.Read(s.path(name))
		kept += bytes.Count(data, []byte("}\n\n")) + 1
	}
	return nil
}

// scan gives each line to use, in the order of writing. It keeps none in memory.
func (s Store) scan(use func(line []byte)) error {
	if s == "" {
		return nil
	}
	// Opened before the listing, the current file is not missed if it is renamed.
	latest, err := safefile.Open(s.path(current), os.O_RDONLY)
	if err == nil {
		defer latest.Close()
	}
	names, listErr := s.older()
	err = cmp.Or(safefile.UnlessMissing(err), listErr)
	lines := bufio.NewReaderSize(nil, lineLimit)
	for _, name := range names {
		if latest != nil && filelock.IsAt(latest, s.path(name)) {
			continue
		}
		file, openErr := safefile.Open(s.path(name), os.O_RDONLY)
		err = cmp.Or(err, safefile.UnlessMissing(openErr))
		if openErr == nil {
			err = cmp.Or(err, eachLine(lines, file, use), file.Close())
		}
	}
	if latest != nil {
		err = cmp.Or(err, eachLine(lines, latest, use))
	}
	return err
}

// eachLine reads a file through lines. The bytes that use gets last only for the call.
func eachLine(lines *bufio.Reader, file io.Reader, use func([]byte)) error {
	lines.Reset(file)
	for {
		line, err := lines.ReadSlice('\n')
		line = bytes.TrimSpace(line)
		if len(line) > 0 {
			use(line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}

// Entries returns every entry that it can read, oldest first, and what kept it
// from reading more.
func (s Store) Entries() (entries []Entry, err error) {
	var lines [][]byte
	err = s.scan(func(line []byte) { lines = append(lines, bytes.Clone(line)) })
	entries = decodeAll(lines)
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.StartedAt.Compare(b.StartedAt) })
	return entries, err
}

// decodeAll returns the entries among some lines, in their order. It uses every processor,
// since one can take a third of a second over a full history.
func decodeAll(lines [][]byte) []Entry {
	batches := slices.Collect(slices.Chunk(lines, 1000))
	decoded := make([][]Entry, len(batches))
	var decoding sync.WaitGroup
	for i, batch := range batches {
		decoding.Add(1)
		go func() {
			defer decoding.Done()
			decoded[i] = make([]Entry, 0, len(batch))
			for _, line := range batch {
				if e, ok := decode(line); ok {
					decoded[i] = append(decoded[i], e)
				}
			}
		}()
	}
	decoding.Wait()
	return slices.Concat(decoded...)
}

// Probe returns why Add would fail, as far as a trial can tell.
func (s Store) Probe() error {
	file, err := safefile.Open(s.path(current), os.O_WRONLY|os.O_APPEND)
	_ = file.Close()
	if safefile.UnlessMissing(err) != nil {
		return err
	}
	return safefile.TryFolder(string(s), false)
}
