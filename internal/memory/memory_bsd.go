//go:build unix && !linux && !darwin

package memory

import "os"

// Here a peak is only that of the largest single process.
const maxrssUnit = 1024

func footprint(int) (int64, bool) { return 0, false }

var children = byParent

func self() int { return os.Getpid() }
