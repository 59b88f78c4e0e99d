package procfs

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// TicksPerSecond is USER_HZ, which Linux fixes for every port of Go.
const TicksPerSecond = 100

// Self returns our pid as /proc has it, which may be mounted from another namespace.
var Self = sync.OnceValue(func() int {
	link, _ := os.Readlink("/proc/self")
	pid, _ := strconv.Atoi(link)
	return pid
})

// Path returns the path of one of a process's files.
func Path(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// Read returns a file's bytes, or nil if it cannot be read.
func Read(path string) []byte {
	data, _ := read(path)
	return data
}

func read(path string) (data []byte, err error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	defer func() { _ = unix.Close(fd) }()
	var chunk [4096]byte
	for {
		n, _ := unix.Read(fd, chunk[:])
		if n <= 0 {
			return data, nil
		}
		data = append(data, chunk[:n]...)
	}
}

// NumberAfter returns the number that follows label on its line, or 0.
func NumberAfter(data []byte, label string) int64 {
	_, rest, _ := bytes.Cut(data, []byte(label))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	n, _ := strconv.ParseInt(string(bytes.Trim(line, " \tkB")), 10, 64)
	return n
}

// Numbered returns the entries of a folder whose names are numbers: pids or threads.
func Numbered(path string) (numbers []int) {
	folder, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	for _, name := range names {
		if name[0] >= '0' && name[0] <= '9' {
			n, _ := strconv.Atoi(name)
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// Stat is what we use of /proc/PID/stat.
type Stat struct {
	State         byte
	Parent        int
	Group         int
	Session       int
	Flags         int64
	Faults        int64
	CPUTicks      int64
	ChildCPUTicks int64 // of the children that it has waited for
	Threads       int
	StartTicks    int64 // since the machine's start
}

// Zombie reports whether the process has ended. One whose first thread has exited
// shows Z while the others run.
func (s Stat) Zombie() bool { return s.State == 'X' || s.State == 'Z' && s.Threads == 1 }

// Stopped reports whether a signal has stopped the process.
func (s Stat) Stopped() bool { return s.State == 'T' }

// Runnable reports whether the thread works, or waits for a processor.
func (s Stat) Runnable() bool { return s.State == 'R' }

// ReadStat reads /proc/PID/stat.
func ReadStat(pid int) (Stat, error) { return readStat(Path(pid, "stat")) }

// ReadThreadStat reads the same of one thread.
func ReadThreadStat(pid, thread int) (Stat, error) {
	return readStat(Path(pid, "task/"+strconv.Itoa(thread)+"/stat"))
}

func readStat(path string) (Stat, error) {
	data, err := read(path)
	if err != nil {
		return Stat{}, err
	}
	// Field 2 is the name, in parentheses, and may hold any character.
	const firstAfterName = 3
	fields := bytes.Fields(data[bytes.LastIndexByte(data, ')')+1:])
	if len(fields) <= 22-firstAfterName {
		return Stat{}, fmt.Errorf("%s has too few fields", path)
	}
	field := func(number int) int64 { // as proc(5) numbers them
		n, _ := strconv.ParseInt(string(fields[number-firstAfterName]), 10, 64)
		return n
	}
	return Stat{
		State:         fields[0][0],
		Parent:        int(field(4)),
		Group:         int(field(5)),
		Session:       int(field(6)),
		Flags:         field(9),
		Faults:        field(10) + field(12),
		CPUTicks:      field(14) + field(15),
		ChildCPUTicks: field(16) + field(17),
		Threads:       int(field(20)),
		StartTicks:    field(22),
	}, nil
}
