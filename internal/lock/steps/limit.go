package steps

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/heavylock/heavy-lock/internal/system/filelock"
	"github.com/heavylock/heavy-lock/internal/system/livefile"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// A Limit makes the steps beneath one chain take turns, until it is lifted.
type Limit struct {
	folder Folder
	file   *os.File
}

// SetLimit gives a number of turns to the steps beneath a chain.
func (f Folder) SetLimit(chain Chain, turns int) (limit *Limit, err error) {
	// Until its file is locked, another run may take the folder for a dead run's.
	for range safefile.Retries {
		limit, err = f.trySetLimit(chain, turns)
		if !safefile.Missing(err) && !errors.Is(err, filelock.ErrHeld) {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make the steps take turns, so each starts at once: %w", err)
	}
	return limit, nil
}

func (f Folder) trySetLimit(chain Chain, turns int) (*Limit, error) {
	for _, path := range []string{filepath.Dir(f.path), f.path} {
		if err := safefile.MakeSharedFolder(path); err != nil {
			return nil, err
		}
	}
	file, err := livefile.Create(f.file(fileName(chain, turns, limitSuffix)), nil)
	return &Limit{folder: f, file: file}, err
}

// Lift ends the limit, and wakes the steps that it held back. It does nothing on a nil Limit.
func (l *Limit) Lift() {
	if l != nil {
		livefile.Remove(l.file)
		l.folder.ringNext()
		l.folder.tidy()
	}
}
