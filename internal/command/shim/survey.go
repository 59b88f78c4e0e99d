package shim

import (
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heavylock/heavy-lock/internal/command/rule"
)

// A Folder is a folder of shims that PATH leads to, as the doctor sees it.
type Folder struct {
	Path     string
	Programs []string // those of its shims that PATH leads to
	Err      error    // why its rules cannot be read
}

// Survey returns the folders of shims that are on a PATH, and those that a symlink on
// it leads into.
func Survey(pathList string) (folders []Folder) {
	add := func(found Folder) {
		i := slices.IndexFunc(folders, func(f Folder) bool { return sameFile(f.Path, found.Path) })
		if i < 0 {
			folders = append(folders, found)
			return
		}
		all := slices.Concat(folders[i].Programs, found.Programs)
		slices.Sort(all)
		folders[i].Programs = slices.Compact(all)
	}
	for _, dir := range filepath.SplitList(pathList) {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			continue
		}
		if m, err := readManifest(dir); len(m.Programs()) > 0 || err != nil && hasManifest(dir) {
			add(Folder{Path: dir, Programs: m.Programs(), Err: err})
		}
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.Type()&fs.ModeSymlink == 0 {
				continue
			}
			link := filepath.Join(dir, entry.Name())
			if s, _ := at(link); s != nil {
				add(Folder{Path: filepath.Dir(resolve(link)), Programs: []string{s.Program}})
			}
		}
	}
	return folders
}

func hasManifest(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, manifestName))
	return err == nil
}

// Exists reports whether there is a folder of shims at the path.
func (f Folder) Exists() bool { return hasManifest(f.Path) }

// Faults is what is wrong inside a folder.
type Faults struct {
	Stale        []string // the programs whose shims are missing, or would run another build
	Displaced    []string // the paths of the shims that somebody has replaced
	WithoutRules []string // the paths of the shims that have no rule, and so cannot run
	Unshimmed    []string // the programs that have usual rules and were installed later
	// Refresh is the arguments that rewrite the folder, and give it no rule that its user
	// has chosen to do without.
	Refresh string
}

// Inspect compares the folder with this program, and with the programs on PATH.
func (f Folder) Inspect() (faults Faults, err error) {
	m, _ := readManifest(f.Path)
	own, err := ownProgram()
	if err != nil {
		return faults, err
	}
	build := digest(own)
	handsOver := sameFile(m.Source.upgrade(), OwnPath())
	var digests digests
	for _, program := range f.Programs {
		path := Path(f.Path, program)
		_, err := os.Lstat(path)
		switch {
		case err == nil && !m.wrote(path, &digests):
			faults.Displaced = append(faults.Displaced, path)
		case err != nil || digests.of(path) != build && !handsOver:
			faults.Stale = append(faults.Stale, program)
		}
	}

	entries, _ := os.ReadDir(f.Path)
	for _, entry := range entries {
		path := filepath.Join(f.Path, entry.Name())
		isOurs := strings.HasPrefix(entry.Name(), ".") || rule.SameProgram(rule.ProgramOf(path), ownName)
		if !isOurs && m.programAt(path) == "" && m.wrote(path, &digests) {
			faults.WithoutRules = append(faults.WithoutRules, path)
		}
	}

	faults.Refresh = "--shim " + Quote(f.Path)
	firstRule := slices.IndexFunc(m.Rules, func(r rule.Rule) bool { return !rule.InstallsBesideItself(r.Program()) })
	switch {
	case len(m.Usual) > 0:
		faults.Unshimmed = m.installedWithoutUsual()
	case firstRule >= 0 && !m.storesUsual():
		faults.Refresh += " --add " + Quote(m.Rules[firstRule].String())
	}
	return faults, nil
}

// Unexpanded returns the folders of shims that a PATH names with a literal ~. Bash
// finds those, but sh and most other programs do not.
func Unexpanded(pathList, home string) (folders []string) {
	for _, dir := range filepath.SplitList(pathList) {
		if rest, hasTilde := strings.CutPrefix(dir, "~/"); hasTilde && hasManifest(filepath.Join(home, rest)) {
			folders = append(folders, filepath.Join(home, rest))
		}
	}
	return folders
}

// Bypassed returns the real programs that a PATH finds before any shim of their name.
func (f Folder) Bypassed(pathList string) (paths []string) {
	for _, program := range f.Programs {
		if _, err := os.Lstat(Path(f.Path, program)); err != nil { // no order would help
			continue
		}
		for _, dir := range filepath.SplitList(pathList) {
			path, err := exec.LookPath(cmp.Or(dir, ".") + string(filepath.Separator) + program)
			if err != nil {
				continue
			}
			if s, _ := at(path); s == nil {
				paths = append(paths, path)
			}
			break
		}
	}
	return paths
}

// Without returns a PATH without the folders of shims.
func Without(pathList string) []string {
	return slices.DeleteFunc(filepath.SplitList(pathList), hasManifest)
}

// IsAmong reports whether the folder is one of some others, by whatever path.
func (f Folder) IsAmong(others []Folder) bool {
	return slices.ContainsFunc(others, func(other Folder) bool { return sameFile(f.Path, other.Path) })
}
