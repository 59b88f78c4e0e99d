//go:build unix

package line

import (
	"os"

	"golang.org/x/sys/unix"
)

const openInPlace = unix.O_NOFOLLOW | unix.O_NONBLOCK

// monotonicNanos reads a clock that all processes share and nobody can set.
func monotonicNanos() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return now.Nano()
}

// makePipe makes a named pipe that any user can ring, and opens it.
func makePipe(path string) (*os.File, error) {
	const mode = 0o622
	if err := unix.Mkfifo(path, mode); err != nil {
		return nil, err
	}
	// With a writer of our own, a read never sees the end of the file.
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_CLOEXEC|openInPlace, 0)
	if err != nil {
		return nil, err
	}
	_ = unix.Fchmod(fd, mode)
	// On macOS, os.OpenFile would give a pipe no deadlines.
	return os.NewFile(uintptr(fd), path), nil
}

// ringBell writes one byte. File.Write would wait on a pipe that is full.
func ringBell(pipe *os.File, bell Bell) {
	if conn, err := pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { _, _ = unix.Write(int(fd), []byte{byte(bell)}) })
	}
}
