package share

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/heavylock/heavy-lock/internal/filelock"
	"github.com/heavylock/heavy-lock/internal/record"
	"github.com/heavylock/heavy-lock/internal/step"
)

// A mutex is the folder, while one run has it to itself.
type mutex struct {
	Folder
	locked *os.File
}

// members returns the live members, and clears the dead away.
func (m *mutex) members() []Note {
	live, dead := m.survey()
	for _, name := range dead {
		_ = record.Remove(m.file(name))
	}
	return live
}

// unlock takes the folder with it if no member is left.
func (m *mutex) unlock() {
	empty := len(m.members()) == 0
	if empty {
		removeTie(m.file(keeperName))
		_ = record.Remove(m.locked.Name())
	}
	if filelock.Close(m.locked); empty {
		_ = syscall.Rmdir(m.path)
	}
}

// useWidth leaves room in a note for a figure that is written over in place.
const useWidth, useLabel = 16, `{"useBytes":`

// enrol writes a member's note, which counts for as long as it stays locked.
func (m *mutex) enrol(id string, me record.Waiter) (*os.File, error) {
	file, err := record.Write(m.file(id+noteSuffix), fmt.Appendf(nil, "%s%*d,%s", useLabel, useWidth, 0, me.Encode()[1:]))
	if err != nil {
		return nil, err
	}
	if err := filelock.Try(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	filelock.Show(file)
	step.Reach(id, "enrolled")
	return file, nil
}
