package proc

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// ticksPerSecond is USER_HZ, which Linux fixes for every port of Go.
const ticksPerSecond = 100

// exists uses tgkill because kill also accepts the id of a thread.
func exists(pid int) bool {
	return !errors.Is(syscall.Tgkill(pid, pid, 0), syscall.ESRCH)
}

func state(pid int) (State, error) {
	field, err := statFields(pid)
	if err != nil {
		return State{}, err
	}
	parent, err := strconv.Atoi(field[4])
	group, _ := strconv.Atoi(field[5])
	// A process whose first thread has exited shows Z while the others run.
	zombie := field[3] == "X" || field[3] == "Z" && field[20] == "1"
	return State{Parent: parent, Group: group, Zombie: zombie, Stopped: field[3] == "T"}, err
}

func started(pid int) (time.Time, error) {
	field, err := statFields(pid)
	if err != nil {
		return time.Time{}, err
	}
	// The boot time moves when the clock is set, so it is never cached.
	system, err := os.ReadFile("/proc/stat")
	if err != nil {
		return time.Time{}, err
	}
	_, rest, _ := bytes.Cut(system, []byte("\nbtime "))
	btime, _, _ := bytes.Cut(rest, []byte("\n"))
	boot, bootErr := strconv.ParseInt(string(btime), 10, 64)
	ticks, ticksErr := strconv.ParseInt(field[22], 10, 64)
	return time.Unix(boot+ticks/ticksPerSecond, 0), errors.Join(bootErr, ticksErr)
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

// statFields returns /proc/PID/stat from field 3 on, indexed by the numbers
// in proc(5).
func statFields(pid int) ([]string, error) {
	path := "/proc/" + strconv.Itoa(pid) + "/stat"
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	// Field 2 is the name, in parentheses, and may hold any character.
	afterName := data[bytes.LastIndexByte(data, ')')+1:]
	field := append(make([]string, 3), strings.Fields(string(afterName))...)
	if len(field) <= 22 {
		return nil, fmt.Errorf("%s has too few fields", path)
	}
	return field, nil
}

func everyState() (map[int]State, error) {
	entries, err := os.ReadDir("/proc")
	all := map[int]State{}
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if s, err := state(pid); err == nil {
				all[pid] = s
			}
		}
	}
	return all, err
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

func args(pid int) ([]string, error) {
	data, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00"), err
}
