//go:build unix

package line

import (
	"errors"
	"io/fs"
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

// A cord is the far end of another run's bell.
type cord int

func openBell(path string) (cord, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() != fs.ModeNamedPipe {
		return 0, errNotATicket
	}
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC|openInPlace, 0)
	if errors.Is(err, unix.ENXIO) {
		err = errNobody
	}
	return cord(fd), err
}

// ring never waits, even on a pipe that is full.
func (c cord) ring(bell Bell) {
	_, _ = unix.Write(int(c), []byte{byte(bell)})
}

func (c cord) close() { _ = unix.Close(int(c)) }
