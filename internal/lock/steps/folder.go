package steps

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/system/filelock"
	"github.com/heavylock/heavy-lock/internal/system/livefile"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

const (
	folderSuffix = ".steps"
	limitName    = "turns" // has their number, and is locked while the outer run lives
	mutexName    = "mutex"
	turnSuffix   = ".turn"
)

// A Folder is <lock>.steps/<run>, which exists only while a run that limits its steps
// has the lock.
type Folder struct{ path string }

// Of returns the folder of the run with an id.
func Of(lock, run string) Folder { return Folder{path: filepath.Join(lock+folderSuffix, run)} }

func (f Folder) file(name string) string { return filepath.Join(f.path, name) }

func (f Folder) line() line.Line { return line.Of(f.file("steps")) }

// Waiting returns how many steps wait for a turn.
func (f Folder) Waiting() (n int) {
	for waiter := range f.line().Waiters() {
		if !waiter.Stopped {
			n++
		}
	}
	return n
}

// A Limit is the outer run's part: its steps take turns until it is lifted.
type Limit struct {
	folder Folder
	file   *os.File
}

// SetLimit makes the folder, with a number of turns.
func (f Folder) SetLimit(turns int) (limit *Limit, err error) {
	// Until its file is locked, another run may take the folder for a dead run's.
	for range safefile.Retries {
		limit, err = f.trySetLimit(turns)
		if !safefile.Missing(err) && !errors.Is(err, filelock.ErrHeld) {
			break
		}
	}
	return limit, err
}

func (f Folder) trySetLimit(turns int) (*Limit, error) {
	for _, path := range []string{filepath.Dir(f.path), f.path} {
		if err := safefile.MakeSharedFolder(path); err != nil {
			return nil, err
		}
	}
	file, err := livefile.Create(f.file(limitName), strconv.AppendInt(nil, int64(turns), 10))
	if err != nil {
		return nil, err
	}
	limit := &Limit{folder: f, file: file}
	if err := safefile.Save(f.file(mutexName), nil); err != nil {
		limit.Lift()
		return nil, err
	}
	return limit, nil
}

// Lift removes the folder, and wakes the steps that wait. It must come after the lock
// is released, so that they find their outer run gone. It does nothing on a nil Limit.
func (l *Limit) Lift() {
	if l != nil {
		filelock.Close(l.file)
		l.folder.tidy()
	}
}

// limit returns the number of turns. It fails once the outer run is over.
func (f Folder) limit() (int, error) {
	file, err := safefile.Open(f.file(limitName), os.O_RDONLY)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	data, _ := safefile.ReadAll(file)
	turns, _ := strconv.Atoi(string(data))
	if turns < 1 || filelock.Query(file) != filelock.Held {
		return 0, fmt.Errorf("no run has %s", f.path)
	}
	return turns, nil
}

// A turnFile shows, while it is locked, that a step has started. It is called <chain>-<pid>.turn.
type turnFile struct {
	chain Chain
	pid   int
}

func (t turnFile) name() string { return string(t.chain) + "-" + strconv.Itoa(t.pid) + turnSuffix }

// turnFiles lists those of live steps and of killed ones alike.
func (f Folder) turnFiles() (files []turnFile) {
	for _, name := range safefile.List(f.path) {
		base, isTurn := strings.CutSuffix(name, turnSuffix)
		chain, digits, _ := strings.Cut(base, "-")
		if pid, err := strconv.Atoi(digits); isTurn && err == nil {
			files = append(files, turnFile{chain: Chain(chain), pid: pid})
		}
	}
	return files
}

// Innermost returns the deepest step within a chain that one of some processes has
// started, or else that chain.
func (f Folder) Innermost(chain Chain, pids []int) Chain {
	for _, file := range f.turnFiles() {
		if file.chain.isWithin(chain) && slices.Contains(pids, file.pid) {
			chain = file.chain
		}
	}
	return chain
}

// Tidy removes the folders of outer runs that were killed.
func Tidy(lock string) {
	if _, err := os.Lstat(lock + folderSuffix); err != nil {
		return
	}
	for _, run := range safefile.List(lock + folderSuffix) {
		Of(lock, run).tidy()
	}
	_ = syscall.Rmdir(lock + folderSuffix)
}

// tidy removes the folder, unless its outer run lives. Whoever may have been the last
// to use it calls this.
func (f Folder) tidy() {
	// Listed before the question, these cannot be the files of a run that begins meanwhile.
	names := safefile.List(f.path)
	file, err := safefile.Open(f.file(limitName), os.O_RDONLY)
	switch {
	case err == nil:
		if err := filelock.Try(file); err != nil {
			_ = file.Close()
			return
		}
		if filelock.InPlace(file) {
			_ = safefile.Remove(file.Name())
		}
		filelock.Close(file)
	case !safefile.Missing(err):
		return
	}
	for _, name := range names {
		if name == mutexName || strings.HasSuffix(name, turnSuffix) {
			_ = safefile.Remove(f.file(name))
		}
	}
	f.line().Dissolve()
	_ = syscall.Rmdir(f.path) // which fail unless they are empty
	_ = syscall.Rmdir(filepath.Dir(f.path))
}
