package shim

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"

	"github.com/heavylock/heavy-lock/internal/command/rule"
	"github.com/heavylock/heavy-lock/internal/system/livefile"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// ErrNoRules is why [Install] makes no folder that would be empty.
var ErrNoRules = errors.New("there is no rule")

// Path returns where a folder has the shim for a program.
func Path(folder, program string) string { return filepath.Join(folder, program+extension) }

// ownProgram returns the bytes that each new shim gets.
func ownProgram() ([]byte, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// A Change is what [Install] did to a folder.
type Change struct {
	Before, After Contents
	Wrote         bool     // it was not up to date already
	Displaced     []string // the paths of the shims that somebody has replaced; they are left alone
}

// Remarks returns what the user would not expect of the change, in lines for people.
func (c Change) Remarks() (remarks []string) {
	for _, program := range c.Before.Programs() {
		if rule.InstallsBesideItself(program) {
			remarks = append(remarks, fmt.Sprintf("The shim for %s was removed, since %[1]s would take it for itself, and replace other shims or link to it.", program))
		}
	}
	for _, path := range c.Displaced {
		remarks = append(remarks, path+" is not a shim any more, so it was left alone and takes no lock. Delete it, and run this again.")
	}
	return remarks
}

// Install gives a folder the contents that edit makes of those that it has, and makes each
// shim this program. It changes nothing if there would be no rule, or a file that it did not
// write is in the way of a new shim. Calls on one folder take turns.
func Install(folder string, edit func(Contents) Contents) (change Change, err error) {
	if strings.ContainsRune(folder, filepath.ListSeparator) {
		return change, fmt.Errorf("%s cannot go on PATH, since it has a %q", folder, filepath.ListSeparator)
	}
	if !hasManifest(folder) && len(edit(Contents{}).Programs()) == 0 {
		return change, ErrNoRules
	}
	unlock, err := lockFolder(folder)
	if err != nil {
		return change, err
	}
	defer unlock()
	old, err := readManifest(folder)
	if err != nil {
		return change, err
	}
	own, err := ownProgram()
	if err != nil {
		return change, err
	}

	updated := manifest{Contents: edit(old.Contents), Builds: old.Builds, Source: ownSource()}
	updated.Rules = slices.DeleteFunc(slices.Clone(updated.Rules), func(r rule.Rule) bool { return rule.InstallsBesideItself(r.Program()) })
	build := digest(own)
	if !slices.Contains(old.Builds, build) {
		updated.Builds = append(slices.Clone(old.Builds), build)
	}
	change = Change{Before: old.Contents, After: updated.Contents}

	var digests digests
	var shims, unwanted []string
	isCurrent := true
	for _, program := range updated.Programs() {
		path := Path(folder, program)
		_, err := os.Lstat(path)
		switch {
		case err != nil || old.wrote(path, &digests):
			shims = append(shims, path)
			isCurrent = isCurrent && digests.of(path) == build
		case hasProgram(old.Programs(), program):
			change.Displaced = append(change.Displaced, path)
		default:
			return change, fmt.Errorf("%s is not a shim of ours, so nothing was changed; choose an empty folder", path)
		}
	}
	for _, program := range old.Programs() {
		if path := Path(folder, program); !hasProgram(updated.Programs(), program) && old.wrote(path, &digests) {
			unwanted = append(unwanted, path)
		}
	}
	if isCurrent && bytes.Equal(old.encode(), updated.encode()) {
		return change, nil
	}

	// In this order, a shim that is run meanwhile finds its rules.
	change.Wrote = true
	if err := removeAll(unwanted); err != nil {
		return change, err
	}
	if err := replace(folder, updated.encode(), 0o644, filepath.Join(folder, manifestName)); err != nil {
		return change, err
	}
	return change, replace(folder, own, fileMode, shims...)
}

// Uninstall deletes a folder's shims and rules, and then the folder if nothing else is in it.
// It returns the contents that it had, which are empty if it was no folder of shims.
func Uninstall(folder string) (Contents, error) {
	if !hasManifest(folder) {
		return Contents{}, nil
	}
	unlock, err := lockFolder(folder)
	if err != nil {
		return Contents{}, err
	}
	defer func() {
		unlock()
		_ = syscall.Rmdir(folder)
	}()
	m, err := readManifest(folder)
	if err != nil {
		return Contents{}, err
	}
	var digests digests
	var ours []string
	for _, program := range m.Programs() {
		if path := Path(folder, program); m.wrote(path, &digests) {
			ours = append(ours, path)
		}
	}
	return m.Contents, removeAll(append(ours, filepath.Join(folder, manifestName)))
}

func removeAll(paths []string) error {
	for _, path := range paths {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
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

// replace puts a whole new file at each of some paths in a folder, and disturbs no run of an
// old one. They are links to one file, unless the disk has no hard links.
func replace(folder string, data []byte, mode fs.FileMode, paths ...string) error {
	draft := filepath.Join(folder, "."+uuid.NewString())
	defer func() { _ = os.Remove(draft) }()
	for i, path := range paths {
		if i == 0 || os.Link(paths[0], draft) != nil {
			if err := cmp.Or(safefile.Save(draft, data), os.Chmod(draft, mode)); err != nil {
				return err
			}
		}
		if err := os.Rename(draft, path); err != nil {
			return err
		}
	}
	return nil
}
