//go:build unix

package setup

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// standIn prepares a draft to take the place of an old file, or says why it cannot.
func standIn(draft *os.File, old fs.FileInfo) error {
	stat := old.Sys().(*syscall.Stat_t)
	if stat.Nlink > 1 {
		return errors.New("it has another hard link, which would keep the old text")
	}
	return draft.Chown(int(stat.Uid), int(stat.Gid))
}
