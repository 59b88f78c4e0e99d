package safefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sys/windows"

	"github.com/heavylock/heavy-lock/internal/system/filelock"
)

// retryWhileShared repeats an operation, for half a second at most, while a virus
// scanner, an indexer or another run has the file open in a way that forbids it.
func retryWhileShared(op func() error) error {
	began := time.Now()
	for {
		err := op()
		inUse := errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
		if !inUse || time.Since(began) > time.Second/2 {
			return err
		}
		time.Sleep(time.Millisecond + time.Since(began)/4)
	}
}

func openFile(path string, flag int, _ fs.FileMode) (*os.File, error) {
	access := uint32(windows.GENERIC_READ)
	disposition := uint32(windows.OPEN_EXISTING)
	switch {
	case flag&os.O_APPEND != 0:
		access |= windows.FILE_APPEND_DATA
	case flag&(os.O_WRONLY|os.O_RDWR) != 0:
		access |= windows.GENERIC_WRITE
	}
	if flag&os.O_CREATE != 0 {
		disposition = windows.CREATE_NEW
	} else if flag&os.O_TRUNC != 0 {
		disposition = windows.TRUNCATE_EXISTING
	}
	return createFile(path, access, disposition, windows.FILE_ATTRIBUTE_NORMAL)
}

// createFile lets others rename and delete what it opens, which os.OpenFile does not.
func createFile(path string, access, disposition, flags uint32) (*os.File, error) {
	const sharing = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	var handle windows.Handle
	name, err := windows.UTF16PtrFromString(path)
	if err == nil {
		err = retryWhileShared(func() (err error) {
			handle, err = windows.CreateFile(name, access, sharing, nil, disposition, flags|windows.FILE_FLAG_OPEN_REPARSE_POINT, 0)
			return err
		})
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

func openFolder(path string) (*os.File, error) {
	if info, err := os.Lstat(path); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", path)
	}
	return createFile(path, windows.GENERIC_READ, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS)
}

// remove renames first, since a deleted file may keep its name while it is open.
func remove(path string) error {
	aside := filepath.Join(filepath.Dir(path), "~"+uuid.NewString())
	if err := rename(path, aside); err != nil {
		return err
	}
	return retryWhileShared(func() error { return os.Remove(aside) })
}

func rename(from, to string) error {
	return retryWhileShared(func() error { return os.Rename(from, to) })
}

func keepOpen(file *os.File) *os.File {
	_ = file.Close()
	return nil
}

// inheritOwner has nothing to do: a new file inherits the rights of its folder.
func inheritOwner(*os.File) {}

// Writable cannot tell: only an attempt can.
func Writable(string) error { return nil }

// Append writes to a file that is open for appending, whole among other writers.
// They take turns, since under Wine two appends can land on the same bytes.
func Append(file *os.File, data []byte) error {
	for began := time.Now(); errors.Is(filelock.Try(file), filelock.ErrHeld) && time.Since(began) < 10*time.Second; {
		time.Sleep(time.Millisecond)
	}
	defer filelock.Unlock(file)
	_, err := file.Write(data)
	return err
}
