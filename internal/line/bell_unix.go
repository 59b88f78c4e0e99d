//go:build unix

package line

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Pollers says whether other implementations, which ring no bell, run here.
const Pollers = true

const openInPlace = unix.O_NOFOLLOW | unix.O_NONBLOCK

// monotonicNanos reads a clock that all processes share and nobody can set.
func monotonicNanos() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return now.Nano()
}

// A chime is a named pipe that any user can ring, by writing a byte.
type chime struct{ pipe *os.File }

func newChime(path string) (*chime, error) {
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
	return &chime{os.NewFile(uintptr(fd), path)}, nil
}

func (c *chime) close() { _ = c.pipe.Close() }

func (c *chime) listen(ctx context.Context, d time.Duration) Bell {
	if c.pipe.SetReadDeadline(time.Now().Add(d)) != nil {
		pause(ctx, d)
		return 0
	}
	defer context.AfterFunc(ctx, func() { _ = c.pipe.SetReadDeadline(time.Now()) })()
	var bells [512]byte
	n, _ := c.pipe.Read(bells[:])
	// Of several, the one that says most.
	for _, kinds := range [][]byte{{byte(Released), byte(ReleasedLong)}, {byte(GoAhead)}} {
		if i := bytes.LastIndexAny(bells[:n], string(kinds)); i >= 0 {
			return Bell(bells[i])
		}
	}
	if n > 0 {
		return Look
	}
	return 0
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
