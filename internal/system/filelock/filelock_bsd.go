//go:build unix && !linux

package filelock

import (
	"os"

	"golang.org/x/sys/unix"
)

// On macOS and the BSDs, F_GETLK reports a flock too.

const queryLock = unix.F_GETLK

func announce(*os.File, bool) {}
func retract(*os.File)        {}
