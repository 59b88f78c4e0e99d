package shim

import (
	"fmt"
	"hash/fnv"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/heavylock/heavy-lock/internal/command/supervise"
)

// The next program on PATH may be a wrapper, such as ccache or a version manager,
// that runs the first other program of its name: our shim. To break that loop, each
// shim leaves a trail in the environment of the program that it runs.

const (
	envTrail = "HEAVY_LOCK_SHIM_PASSED"
	// maxDepth is far more shims inside one another than any build has.
	maxDepth = 40
)

// A trail is what a shim knows of the shims that it was started under.
type trail struct {
	depth int      // how many there are
	call  string   // identifies the innermost one's program, arguments and folder
	tried []string // the programs that this very call has been given to so far
}

func readTrail() trail {
	parts := filepath.SplitList(os.Getenv(envTrail))
	if len(parts) < 3 {
		return trail{}
	}
	depth, _ := strconv.Atoi(parts[1])
	return trail{call: parts[0], depth: depth, tried: parts[2:]}
}

func (t trail) export() {
	parts := append([]string{t.call, strconv.Itoa(t.depth)}, t.tried...)
	_ = os.Setenv(envTrail, strings.Join(parts, string(filepath.ListSeparator)))
}

func identifyCall(program string, args []string) string {
	cwd, _ := os.Getwd()
	h := fnv.New64a()
	for _, word := range append([]string{resolve(cwd), program}, args...) {
		_, _ = h.Write(append([]byte(word), 0))
	}
	return strconv.FormatUint(h.Sum64(), 16)
}

// realPrograms yields each program on PATH that has a name, and is not a shim.
func realPrograms(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		own, _ := os.Executable()
		for path, err := range supervise.Candidates(name) {
			// A shim meets itself first, and need not read its rules again to know that.
			if err != nil || sameFile(path, own) {
				continue
			}
			if shim, err := at(path); shim == nil && err == nil && !yield(path) {
				return
			}
		}
	}
}

// Installed reports whether PATH has a real program of that name.
func Installed(program string) bool {
	for range realPrograms(program) {
		return true
	}
	return false
}

// Real returns the program to run with args, and sets the trail for it in this
// process's environment.
//
// That is the first real program on PATH, unless the very same call has come back
// from there and another program follows. Any other call from below is taken for a
// real program that calls itself by name, as a recursive make does.
func (s *Shim) Real(args []string) (string, error) {
	t := readTrail()
	if call := identifyCall(s.Program, args); call != t.call {
		t.call = call
		t.tried = nil
	}
	chosen := t.choose(s.Program)
	switch {
	case chosen == "":
		return "", fmt.Errorf("PATH has no %s other than a shim", s.Program)
	case t.depth >= maxDepth:
		return "", fmt.Errorf("shims are nested %d deep, so %s seems to call this shim without end; "+
			"put the real %s on PATH, or that program's folder before the shims", t.depth, chosen, s.Program)
	}
	t.depth++
	t.export()
	return chosen, nil
}

// choose returns the first real program that the call has not been given to, and
// adds it to those that it has. If there is none, the last one has called itself,
// and gets the call again. With no real program at all, it returns "".
func (t *trail) choose(name string) (chosen string) {
	for path := range realPrograms(name) {
		i := slices.IndexFunc(t.tried, func(tried string) bool { return sameFile(tried, path) })
		if i < 0 {
			t.tried = append(t.tried, path)
			return path
		}
		if chosen == "" || i == len(t.tried)-1 {
			chosen = path
		}
	}
	return chosen
}
