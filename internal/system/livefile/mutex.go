package livefile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/heavylock/heavy-lock/internal/system/filelock"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// LockMutex waits until the caller owns the file at path, which then works as a mutex
// between processes. It makes the file if need be, but not its folder. The caller unlocks
// with [Remove], or with filelock.Close if the mutex will soon be wanted again.
//
// The owner of a mutex may be stopped, so when ctx ends this gives up with a
// *safefile.InUseError. It makes one attempt even if ctx has ended already.
func LockMutex(ctx context.Context, path string) (*os.File, error) {
	const longestPause = 100 * time.Millisecond
	began := time.Now()
	for {
		file, err := tryMutex(path)
		if !errors.Is(err, filelock.ErrHeld) {
			return file, err
		}
		if ctx.Err() != nil {
			return nil, &safefile.InUseError{Path: path}
		}
		time.Sleep(min(100*time.Microsecond+time.Since(began)/4, longestPause))
	}
}

// tryMutex makes one attempt. After filelock.ErrHeld, another is worth making.
func tryMutex(path string) (*os.File, error) {
	file, err := safefile.Open(path, os.O_RDONLY)
	if safefile.Missing(err) {
		file, err = safefile.Create(path)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil, filelock.ErrHeld
	}
	if err != nil {
		return nil, err
	}
	if err := Claim(file); err != nil {
		return nil, err
	}
	return file, nil
}
