//go:build unix

package proc

import (
	"errors"

	"golang.org/x/sys/unix"
)

// GroupLives reports whether a process group has a member that can still work.
func GroupLives(group int) bool {
	if err := unix.Kill(-group, 0); errors.Is(err, unix.ESRCH) {
		return false
	}
	// Where pid 1 collects no orphans, as in many containers, zombies stay.
	all, err := Every()
	for _, s := range all {
		if s.Group == group && !s.Zombie {
			return true
		}
	}
	return err != nil
}
