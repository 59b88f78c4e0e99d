//go:build unix

package share

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/heavylock/heavy-lock/internal/proc"
	"github.com/heavylock/heavy-lock/internal/record"
)

// Other implementations judge a hold by its pid. Were the record handed from
// member to member, one of them could read the old pid, find it dead, see the
// same id and delete the new record. So it names a keeper: a shell that reads a
// named pipe, the tie, which every member has open, and ends with the last.

const inPlace = unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_CLOEXEC

func open(path string, flag int) (*os.File, error) {
	fd, err := unix.Open(path, flag|inPlace, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	_ = unix.SetNonblock(fd, false)
	file := os.NewFile(uintptr(fd), path)
	if info, err := file.Stat(); err != nil || info.Mode().Type() != fs.ModeNamedPipe {
		return nil, errors.Join(fmt.Errorf("%s is not a named pipe", path), file.Close())
	}
	return file, nil
}

// openTie returns nil and no error if the keeper has gone.
func openTie(path string) (*os.File, error) {
	tie, err := open(path, unix.O_WRONLY)
	if errors.Is(err, unix.ENXIO) || record.Missing(err) {
		return nil, nil
	}
	return tie, err
}

func keeperLives(path string) bool {
	tie, _ := openTie(path)
	return tie.Close() == nil
}

func removeTie(path string) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeNamedPipe {
		_ = os.Remove(path)
	}
}

// startKeeper names a new keeper in holder, and returns the caller's tie to it.
func startKeeper(path string, holder *record.Holder) (*os.File, error) {
	const mode = 0o666 // any member may have to start the next
	_ = unix.Mkfifo(path, mode)
	input, err := open(path, unix.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	_ = input.Chmod(mode)
	tie, err := open(path, unix.O_WRONLY)
	if err != nil {
		return nil, err
	}
	// It outlives this run, so it must keep nobody's terminal, pipe or folder.
	files := make([]*os.File, descriptors())
	files[0] = input
	keeper, err := os.StartProcess("/bin/sh", []string{"sh", "-c", "while read -r _; do :; done # heavy-lock keeper"},
		&os.ProcAttr{Dir: "/", Env: []string{}, Files: files, Sys: &syscall.SysProcAttr{Setsid: true}})
	if err == nil {
		holder.PID = keeper.Pid
		holder.ProcessStartedAt, err = proc.StartTime(keeper.Pid)
		go func() { _, _ = keeper.Wait() }() // to other implementations, a zombie is live
	}
	if err != nil {
		return nil, errors.Join(err, tie.Close())
	}
	return tie, nil
}

// descriptors returns a number above each descriptor that a child would inherit.
func descriptors() int {
	limit := 3
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			limit = max(limit, fd+1)
		}
	}
	return limit
}
