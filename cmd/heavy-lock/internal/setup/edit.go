package setup

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/uuid"

	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// An edit returns a file's new content, and whether the file should exist.
type edit func(data []byte, exists bool) (edited []byte, keep bool)

// editFile applies an edit to a file that people care about. It follows a symlink and leaves that
// in place, keeps the mode and the owner, and never leaves half a file. If it cannot do all of
// that, it fails and changes nothing.
func editFile(path string, change edit) (changed bool, err error) {
	info, err := os.Stat(path)
	exists := err == nil
	if safefile.UnlessMissing(err) != nil {
		return false, err
	}
	var data []byte
	if exists {
		if !info.Mode().IsRegular() {
			return false, errors.New("it is not a regular file")
		}
		data, err = os.ReadFile(path)
		if err != nil {
			return false, err
		}
	}
	edited, keep := change(data, exists)
	if keep == exists && bytes.Equal(edited, data) {
		return false, nil
	}

	target, err := filepath.EvalSymlinks(path)
	link, linkErr := os.Lstat(path)
	switch {
	case linkErr != nil:
		return true, cmp.Or(safefile.MakeFolders(filepath.Dir(path), 0o777), safefile.Save(path, edited))
	case err != nil:
		return false, errors.New("it is a link to a file that does not exist")
	case !keep && link.Mode().IsRegular():
		return true, os.Remove(path)
	}
	return true, replaceFile(target, info, edited)
}

// replaceFile gives the file at path, which old describes, a new content in one step.
func replaceFile(path string, old fs.FileInfo, data []byte) error {
	// A rename would get round a file's own protection.
	probe, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return errors.Unwrap(err)
	}
	_ = probe.Close()

	name := filepath.Join(filepath.Dir(path), "."+uuid.NewString())
	draft, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600) // the text may have secrets
	if err != nil {
		return errors.Unwrap(err)
	}
	defer func() { _ = os.Remove(name) }()
	_, err = draft.Write(data)
	if err := cmp.Or(err, standIn(draft, old), draft.Chmod(old.Mode()), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(name, path)
}
