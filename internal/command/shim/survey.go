package shim

import (
	"bytes"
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
		if m, err := readManifest(dir); len(m.Rules) > 0 || err != nil && hasManifest(dir) {
			add(Folder{Path: dir, Programs: rule.Programs(m.Rules), Err: err})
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

// Stale returns the programs whose shims are missing, or are not a copy of own.
func (f Folder) Stale(own []byte) (programs []string) {
	for _, program := range f.Programs {
		if data, _ := os.ReadFile(Path(f.Path, program)); !bytes.Equal(data, own) {
			programs = append(programs, program)
		}
	}
	return programs
}

// WithoutRules returns the paths of the folder's shims that have no rule, and so cannot run.
func (f Folder) WithoutRules() (paths []string) {
	m, _ := readManifest(f.Path)
	entries, _ := os.ReadDir(f.Path)
	for _, entry := range entries {
		path := filepath.Join(f.Path, entry.Name())
		isOurs := strings.HasPrefix(entry.Name(), ".") || rule.SameProgram(rule.ProgramOf(path), ownName)
		if !isOurs && len(m.rulesFor(m.programAt(path))) == 0 && m.wrote(path) {
			paths = append(paths, path)
		}
	}
	return paths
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
