package steps

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/heavylock/heavy-lock/internal/lock/line"
	"github.com/heavylock/heavy-lock/internal/system/livefile"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

const (
	folderSuffix = ".steps"
	mutexName    = "steps.mutex" // orders the taking of turns
	limitSuffix  = ".limit"      // of <chain>-<turns>, which is live while that limit holds
	stepSuffix   = ".step"       // of <chain>-<pid>, which is live while that step has its turn
)

// A Folder is <lock>.steps/<run>, which exists only while that run, or one inside it,
// limits its steps.
type Folder struct{ path string }

// Of returns the folder of the outer run with an id.
func Of(lock, run string) Folder { return Folder{path: filepath.Join(lock+folderSuffix, run)} }

func (f Folder) file(name string) string { return filepath.Join(f.path, name) }

func (f Folder) line() line.Line { return line.Of(f.file("steps")) }

func fileName(chain Chain, number int, suffix string) string {
	return string(chain) + "-" + strconv.Itoa(number) + suffix
}

// parseFileName undoes fileName, and reports whether the name has that form.
func parseFileName(name, suffix string) (chain Chain, number int, ok bool) {
	base, hasSuffix := strings.CutSuffix(name, suffix)
	hexDigits, digits, _ := strings.Cut(base, "-")
	number, err := strconv.Atoi(digits)
	return Chain(hexDigits), number, hasSuffix && err == nil
}

// A listing is what the names in a folder say. It has the dead with the live.
type listing struct {
	files  []string // of the limits and the steps
	limits []limit
	pids   map[Chain]int // of the process that started each step
	atWork []Chain
}

func (f Folder) list() listing { return newListing(safefile.List(f.path)) }

func newListing(names []string) listing {
	l := listing{pids: map[Chain]int{}}
	for _, name := range names {
		if chain, turns, isLimit := parseFileName(name, limitSuffix); isLimit {
			l.files = append(l.files, name)
			l.limits = append(l.limits, limit{chain: chain, turns: turns})
		}
		if chain, pid, isStep := parseFileName(name, stepSuffix); isStep {
			l.files = append(l.files, name)
			l.pids[chain] = pid
		}
	}
	l.atWork = AtWork(slices.Collect(maps.Keys(l.pids)))
	return l
}

// admits reports whether every limit lets a step start.
func (l listing) admits(step Chain) bool {
	return !slices.ContainsFunc(l.limits, func(each limit) bool { return !each.admits(step, l.atWork) })
}

// withoutDead removes the files of the runs that were killed, and lists the rest.
func (f Folder) withoutDead(l listing) listing {
	return newListing(slices.DeleteFunc(slices.Clone(l.files), func(name string) bool { return livefile.RemoveIfDead(f.file(name)) }))
}

// Waiting returns how many steps wait for a turn.
func (f Folder) Waiting() (n int) {
	for waiter := range f.line().Waiters() {
		if !waiter.Stopped {
			n++
		}
	}
	return n
}

// ringNext wakes the first waiting step that may start now.
func (f Folder) ringNext() {
	l := f.list()
	f.line().RingAmong(func(id string) bool { return l.admits(Chain(id)) }, line.Look)
}

// TurnsBeneath returns the lowest limit that holds for the steps beneath a chain, or 0 if
// there is none.
func (f Folder) TurnsBeneath(chain Chain) (turns int) {
	for _, each := range f.list().limits {
		if chain.isWithin(each.chain) && (turns == 0 || each.turns < turns) {
			turns = each.turns
		}
	}
	return turns
}

// Innermost returns the deepest step within a chain that one of some processes has
// started, or else that chain.
func (f Folder) Innermost(chain Chain, pids []int) Chain {
	for step, pid := range f.list().pids {
		if step.isWithin(chain) && slices.Contains(pids, pid) {
			chain = step
		}
	}
	return chain
}

// AnyLimit reports whether a run on a lock may be limiting its steps. It costs one system call.
func AnyLimit(lock string) bool {
	_, err := os.Lstat(lock + folderSuffix)
	return err == nil
}

// Close follows the release of the lock by the outer run with an id. It ends every limit in
// that run's folder, and wakes the steps that wait, which then find their outer run gone. It
// also removes the folders of outer runs that were killed.
func Close(lock, run string) {
	if !AnyLimit(lock) {
		return
	}
	own := Of(lock, run)
	for _, name := range own.list().files {
		_ = safefile.Remove(own.file(name))
	}
	for _, name := range safefile.List(lock + folderSuffix) {
		Of(lock, name).tidy()
	}
	_ = syscall.Rmdir(lock + folderSuffix)
}

// tidy removes the folder, unless it has a live limit. Whoever may have been the last
// to use it calls this.
func (f Folder) tidy() {
	l := f.list()
	for _, each := range l.limits {
		if gone := livefile.RemoveIfDead(f.file(fileName(each.chain, each.turns, limitSuffix))); !gone {
			return
		}
	}
	f.withoutDead(l)
	livefile.RemoveIfDead(f.file(mutexName))
	f.line().Dissolve()
	_ = syscall.Rmdir(f.path) // which fail unless they are empty
	_ = syscall.Rmdir(filepath.Dir(f.path))
}
