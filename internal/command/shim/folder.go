package shim

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/heavylock/heavy-lock/internal/command/rule"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// Rules returns the rules of a folder of shims, or none for any other folder.
func Rules(folder string) ([]rule.Rule, error) {
	m, err := readManifest(folder)
	return m.Rules, err
}

// Usual returns the usual rules for the programs that are installed.
func Usual() []rule.Rule {
	rules := rule.Usual()
	installed := slices.DeleteFunc(rule.Programs(rules), func(program string) bool { return !Installed(program) })
	return slices.DeleteFunc(rules, func(r rule.Rule) bool { return !slices.Contains(installed, r.Program()) })
}

// Path returns where a folder has the shim for a program.
func Path(folder, program string) string { return filepath.Join(folder, program+extension) }

// OwnProgram returns the bytes that each new shim gets.
func OwnProgram() ([]byte, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// Install makes rules the folder's only ones, and each of their shims a copy of this
// program. It changes nothing if a file that it did not write is in the way.
func Install(folder string, rules []rule.Rule) error {
	if strings.ContainsRune(folder, filepath.ListSeparator) {
		return fmt.Errorf("%s cannot go on PATH, since it has a %q", folder, filepath.ListSeparator)
	}
	old, err := readManifest(folder)
	if err != nil {
		return err
	}
	for _, program := range rule.Programs(rules) {
		path := Path(folder, program)
		if _, err := os.Lstat(path); err == nil && !old.wrote(path) {
			return fmt.Errorf("%s is not a shim of ours, so nothing was changed; choose an empty folder", path)
		}
	}
	own, err := OwnProgram()
	if err != nil {
		return err
	}
	updated := manifest{Rules: rules, Builds: old.Builds}
	if build := digest(own); !slices.Contains(old.Builds, build) {
		updated.Builds = append(slices.Clone(old.Builds), build)
	}
	return write(folder, old, updated, own)
}

// write changes a folder from one manifest to another. It goes in an order in which
// a shim that is run meanwhile always finds its rules.
func write(folder string, old, updated manifest, own []byte) error {
	if err := safefile.MakeFolders(folder, 0o777); err != nil {
		return err
	}
	for _, program := range rule.Programs(old.Rules) {
		path := Path(folder, program)
		if len(updated.rulesFor(program)) > 0 || !old.wrote(path) {
			continue
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	data, err := json.Marshal(updated)
	if err != nil {
		return err
	}
	if err := replace(filepath.Join(folder, manifestName), append(data, '\n'), 0o644); err != nil {
		return err
	}
	for _, program := range rule.Programs(updated.Rules) {
		if err := replace(Path(folder, program), own, 0o755); err != nil {
			return err
		}
	}
	return nil
}

// replace puts a whole new file at path, and disturbs no run of the old one.
func replace(path string, data []byte, mode fs.FileMode) error {
	draft := filepath.Join(filepath.Dir(path), "."+uuid.NewString())
	defer func() { _ = os.Remove(draft) }()
	if err := safefile.Save(draft, data); err != nil {
		return err
	}
	if err := os.Chmod(draft, mode); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
