package proc

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/heavylock/heavy-lock/internal/system/procfs"
)

// exists uses tgkill because kill also accepts the id of a thread.
func exists(pid int) bool {
	return !errors.Is(syscall.Tgkill(pid, pid, 0), syscall.ESRCH)
}

func state(pid int) (State, error) {
	stat, err := procfs.ReadStat(pid)
	return State{Parent: stat.Parent, Group: stat.Group, Zombie: stat.Zombie(), Stopped: stat.Stopped()}, err
}

func started(pid int) (time.Time, error) {
	stat, err := procfs.ReadStat(pid)
	if err != nil {
		return time.Time{}, err
	}
	// The boot time moves when the clock is set, so it is never cached.
	system := procfs.Read("/proc/stat")
	if !bytes.Contains(system, []byte("\nbtime ")) {
		return time.Time{}, errors.New("cannot read the boot time from /proc/stat")
	}
	return time.Unix(procfs.NumberAfter(system, "\nbtime ")+stat.StartTicks/procfs.TicksPerSecond, 0), nil
}

// startTime computes what ps would print, which spares a process on every run
// and works in images that have no ps.
func startTime(pid int) (string, error) {
	zone, ok := zoneFile()
	if !ok {
		text, err := psStartTime(pid)
		if err != nil {
			return "", fmt.Errorf("TZ=%s needs the real %w", os.Getenv("TZ"), err)
		}
		return text, nil
	}
	instant, err := started(pid)
	return instant.In(zone).Format(time.ANSIC), err
}

func everyState() (map[int]State, error) {
	all := map[int]State{}
	for _, pid := range procfs.Numbered("/proc") {
		if s, err := state(pid); err == nil {
			all[pid] = s
		}
	}
	if len(all) == 0 {
		return nil, errors.New("/proc lists no process")
	}
	return all, nil
}

func namespace() int64 {
	var info unix.Stat_t
	_ = unix.Stat("/proc/self/ns/pid", &info)
	return int64(info.Ino)
}

// watch calls end when the process ends, or on cancel. A pidfd becomes readable
// when its process ends, so Go's poller does the waiting.
func watch(pid int, end func()) (cancel func(), err error) {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return nil, err
	}
	_ = unix.SetNonblock(fd, true) // which makes the poller take it
	file := os.NewFile(uintptr(fd), "pidfd")
	conn, connErr := file.SyscallConn()
	pollErr := file.SetReadDeadline(time.Time{}) // fails if the poller has not
	if connErr != nil || pollErr != nil {
		return nil, errors.Join(connErr, pollErr, file.Close())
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

func args(pid int) ([]string, error)    { return readWords(pid, "cmdline") }
func environ(pid int) ([]string, error) { return readWords(pid, "environ") }

func readWords(pid int, name string) ([]string, error) {
	data, err := os.ReadFile(procfs.Path(pid, name))
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00"), err
}
