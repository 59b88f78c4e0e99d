//go:build unix

package proc

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// watch calls end when the process ends, or on cancel. Each system supplies
// exitDescriptor, which becomes readable when the process ends.
func watch(pid int, end func()) (cancel func(), err error) {
	fd, err := exitDescriptor(pid)
	if err != nil {
		return nil, err
	}
	_ = unix.SetNonblock(fd, true) // which makes Go's poller wait for it
	file := os.NewFile(uintptr(fd), "exit")
	conn, err := file.SyscallConn()
	err = errors.Join(err, file.SetReadDeadline(time.Time{}))
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	go func() {
		defer end()
		_ = conn.Read(func(fd uintptr) bool {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			return ready > 0
		})
	}()
	return func() { _ = file.Close() }, nil
}

// GroupLives reports whether a process group has a member that can still work.
func GroupLives(group int) bool {
	if errors.Is(unix.Kill(-group, 0), unix.ESRCH) {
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
