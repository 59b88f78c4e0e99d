//go:build unix

package share

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heavylock/heavy-lock/internal/lock/record"
	"github.com/heavylock/heavy-lock/internal/system/proc"
	"github.com/heavylock/heavy-lock/internal/system/safefile"
)

// Other implementations judge a hold by its pid. Were the record handed from
// member to member, one of them could read the old pid, find it dead, see the
// same id and delete the new record. So it names a keeper: a shell that reads a
// named pipe that every member has open for writing, and so ends with the last.

const inPlace = unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_CLOEXEC

// openPipe opens a named pipe without waiting for its other end.
func openPipe(path string, flag int) (*os.File, error) {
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

// openKeeperPipe opens the pipe for writing, which keeps the keeper alive until
// the file is closed. It returns nil and no error if the keeper has gone.
func openKeeperPipe(path string) (*os.File, error) {
	pipe, err := openPipe(path, unix.O_WRONLY)
	if errors.Is(err, unix.ENXIO) || safefile.Missing(err) {
		return nil, nil
	}
	return pipe, err
}

func keeperLives(path string) bool {
	pipe, _ := openKeeperPipe(path)
	return pipe.Close() == nil
}

func removeKeeperPipe(path string) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeNamedPipe {
		_ = os.Remove(path)
	}
}

// keeperScript ignores every signal that it can, so that only KILL ends a keeper
// before its members. Closing its output says that it is ready.
const keeperScript = `s=0; while [ $((s += 1)) -le 64 ]; do command trap '' $s; done; exec >&-; ` +
	`while read -r _; do :; done # heavy-lock keeper`

// resumeKeeper continues the keeper that a record names, if it is stopped. A stopped
// keeper would outlive its members, and other implementations would wait for it.
func resumeKeeper(recorded *record.Holder) {
	if recorded == nil {
		return
	}
	if state, _ := proc.Stat(recorded.PID); !state.Stopped {
		return
	}
	// The pid may be from another namespace, and name another process here.
	if startTime, _ := proc.StartTime(recorded.PID); startTime == recorded.ProcessStartedAt {
		_ = syscall.Kill(recorded.PID, syscall.SIGCONT)
	}
}

// startKeeper starts a keeper on the pipe at path, and puts its pid and start time
// in holder. It returns the pipe, open for writing.
func startKeeper(path string, holder *record.Holder) (*os.File, error) {
	const mode = 0o666 // any member may have to start the next
	_ = unix.Mkfifo(path, mode)
	input, err := openPipe(path, unix.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	_ = input.Chmod(mode)
	pipe, err := openPipe(path, unix.O_WRONLY)
	if err != nil {
		return nil, err
	}
	holder.PID, err = spawnKeeper(input)
	if err == nil {
		holder.ProcessStartedAt, err = proc.StartTime(holder.PID)
	}
	if err != nil {
		return nil, errors.Join(err, pipe.Close())
	}
	return pipe, nil
}

// spawnKeeper starts the shell that reads input, and returns its pid once it is ready.
func spawnKeeper(input *os.File) (pid int, err error) {
	ready, output, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer ready.Close()
	// It outlives this run, so it must keep nobody's terminal, pipe or folder. A nil
	// file closes the descriptor of that number.
	files := make([]*os.File, descriptorLimit())
	files[0] = input
	files[1] = output
	keeper, err := os.StartProcess("/bin/sh", []string{"sh", "-c", keeperScript}, &os.ProcAttr{
		Dir:   "/",
		Env:   []string{},
		Files: files,
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	_ = output.Close()
	if err != nil {
		return 0, err
	}
	pid = keeper.Pid
	resumeOnClose(input, pid)
	go func() { _, _ = keeper.Wait() }() // to other implementations, a zombie is live
	_ = ready.SetReadDeadline(time.Now().Add(time.Second))
	_, _ = ready.Read(make([]byte, 1))
	return pid, nil
}

// descriptorLimit returns a number above each descriptor that a child would inherit.
func descriptorLimit() int {
	limit := 3
	folder, err := os.Open("/dev/fd")
	if err != nil {
		return limit
	}
	defer folder.Close()
	// Only the names: on macOS, os.ReadDir fails when it tries to stat a kqueue.
	names, _ := folder.Readdirnames(0)
	for _, name := range names {
		fd, _ := strconv.Atoi(name)
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			limit = max(limit, fd+1)
		}
	}
	return limit
}
