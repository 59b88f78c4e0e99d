package safefile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// OpenFolder opens a real folder, and no symlink to one.
func OpenFolder(path string) (*os.File, error) { return openFolder(path) }

// MakeFolders is os.MkdirAll, except that what root makes goes to the owner of
// the folder around it: a first run under sudo must not shut the user out.
func MakeFolders(path string, mode fs.FileMode) error {
	path = strings.TrimRight(filepath.FromSlash(path), string(filepath.Separator))
	if info, err := os.Stat(path + string(filepath.Separator)); err == nil && info.IsDir() {
		return nil
	}
	if around, _ := filepath.Split(path); around != "" { // unlike Dir, this leaves ".." to the kernel
		if err := MakeFolders(around, mode); err != nil {
			return err
		}
	}
	if err := os.Mkdir(path, mode); err != nil {
		return os.MkdirAll(path, mode) // made meanwhile, or else this names the cause
	}
	if folder, err := OpenFolder(path); err == nil {
		inheritOwner(folder)
		_ = folder.Close()
	}
	return nil
}

// MakeSharedFolder makes sure of a real folder at path. A new one gets the owner
// and mode of the folder around it, so that whoever can use that can use this.
// An error for which [Missing] is true is worth another try.
func MakeSharedFolder(path string) error {
	mkdirErr := os.Mkdir(path, 0o777)
	if mkdirErr != nil && !errors.Is(mkdirErr, fs.ErrExist) {
		return mkdirErr
	}
	folder, err := OpenFolder(path)
	if errors.Is(err, fs.ErrPermission) {
		// Another user's run made the folder, and did not get as far as its mode.
		if err := syscall.Rmdir(path); err == nil {
			return fs.ErrNotExist
		}
	}
	if err != nil {
		return err
	}
	defer folder.Close()
	if around, err := os.Stat(filepath.Dir(path)); mkdirErr == nil && err == nil {
		inheritOwner(folder)
		_ = folder.Chmod(around.Mode())
	}
	return nil
}

// TryFolder returns why a file could not be written in a folder, and if link is set be
// given a second name there. A missing folder is tried by the nearest one above it.
// Only a real trial will do, since a sandbox may refuse what the modes allow. It leaves
// nothing behind, and gives the folder its time back.
func TryFolder(path string, link bool) error {
	folder := path
	before, err := os.Stat(folder)
	for Missing(err) && folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
		before, err = os.Stat(folder)
	}
	if err == nil {
		defer func() { _ = os.Chtimes(folder, time.Time{}, before.ModTime()) }()
		err = tryWriting(folder, link)
	}
	if cause := errors.Unwrap(err); cause != nil { // without the trial's own name
		return &fs.PathError{Op: "write in", Path: path, Err: cause}
	}
	return err
}

func tryWriting(folder string, link bool) error {
	trial, err := os.CreateTemp(folder, "trial")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(trial.Name()) }()
	_, err = trial.WriteString("\n")
	if err := cmp.Or(err, trial.Close()); err != nil || !link {
		return err
	}
	second := trial.Name() + "-link"
	return cmp.Or(os.Link(trial.Name(), second), os.Remove(second))
}

// List returns the names in a real folder, in no order, or none if it cannot be read.
func List(path string) []string {
	folder, err := OpenFolder(path)
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	return names
}
