//go:build unix

package line

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// HasPollers says whether other implementations, which only poll, run here.
const HasPollers = true

const openInPlace = unix.O_NOFOLLOW | unix.O_NONBLOCK

// Arrival returns the present moment as the line orders it: by a clock that all
// processes share and nobody can set.
func Arrival() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now)
	return now.Nano()
}

// A listener is the owner's end of a ticket: a named pipe that any user can
// ring, by writing a byte.
type listener struct{ pipe *os.File }

func newListener(path string) (*listener, error) {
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
	return &listener{pipe: os.NewFile(uintptr(fd), path)}, nil
}

func (l *listener) close() { _ = l.pipe.Close() }

// listen waits as [Ticket.Sleep] does. Of several bells that have come since the
// last call, it returns the one that says most.
func (l *listener) listen(ctx context.Context, d time.Duration) Bell {
	if err := l.pipe.SetReadDeadline(time.Now().Add(d)); err != nil {
		pause(ctx, d)
		return NoBell
	}
	stop := context.AfterFunc(ctx, func() { _ = l.pipe.SetReadDeadline(time.Now()) })
	defer stop()
	var bells [512]byte
	n, _ := l.pipe.Read(bells[:])
	heard := NoBell
	for _, b := range bells[:n] {
		switch bell := Bell(b); {
		case bell == Released || bell == ReleasedLong:
			heard = bell
		case bell == GoAhead && !heard.SaysFirst():
			heard = GoAhead
		case heard == NoBell:
			heard = Look
		}
	}
	return heard
}

// A ringer is the writing end of another run's ticket.
type ringer int

// openRinger fails with errNoListener if the ticket's owner is dead.
func openRinger(path string) (ringer, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() != fs.ModeNamedPipe {
		return 0, errNotATicket
	}
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC|openInPlace, 0)
	if errors.Is(err, unix.ENXIO) {
		err = errNoListener
	}
	return ringer(fd), err
}

// ring never waits, even on a pipe that is full.
func (r ringer) ring(bell Bell) {
	_, _ = unix.Write(int(r), []byte{byte(bell)})
}

func (r ringer) close() { _ = unix.Close(int(r)) }
