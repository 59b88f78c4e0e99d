package shim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/heavylock/heavy-lock/internal/command/rule"
	"github.com/heavylock/heavy-lock/internal/system/livefile"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// ErrNoRules is why [Install] makes no folder that would be empty.
var ErrNoRules = errors.New("there is no rule")

// Usual returns the usual rules for the programs that are installed.
func Usual() []rule.Rule {
	rules := slices.Clone(rule.Usual())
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

// Install gives a folder the rules that change makes of those that it has, and makes each
// of their shims a copy of this program. It changes nothing if there would be no rule, or
// a file that it did not write is in the way. Calls on one folder take turns.
func Install(folder string, change func(old []rule.Rule) []rule.Rule) error {
	if strings.ContainsRune(folder, filepath.ListSeparator) {
		return fmt.Errorf("%s cannot go on PATH, since it has a %q", folder, filepath.ListSeparator)
	}
	if !hasManifest(folder) && len(change(nil)) == 0 {
		return ErrNoRules
	}
	unlock, err := lockFolder(folder)
	if err != nil {
		return err
	}
	defer unlock()
	old, err := readManifest(folder)
	if err != nil {
		return err
	}
	rules := change(old.Rules)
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

// lockFolder makes the folder if need be, and waits until no other process is changing it.
func lockFolder(folder string) (unlock func(), err error) {
	if err := safefile.MakeFolders(folder, 0o777); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	path := filepath.Join(folder, lockName)
	file, err := livefile.LockMutex(ctx, path)
	if errors.Is(err, errors.ErrUnsupported) { // a disk without locks does without
		return func() { _ = safefile.Remove(path) }, nil
	}
	return func() { livefile.Remove(file) }, err
}

// write changes a folder from one manifest to another. It goes in an order in which
// a shim that is run meanwhile always finds its rules.
func write(folder string, old, updated manifest, own []byte) error {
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
